// All that the lab's server gives out. Whatever is slow is made when it is first asked for.
import { basisFile, loadSubspace, NOMINAL, sharedAnalyser } from "../../actors/psa/bases.ts";
import { digitiserKernel } from "../../kernels/digitiser/mod.ts";
import { SHAPES } from "../../kernels/geometry/mod.ts";
import { preprocessKernel } from "../../kernels/preprocess/mod.ts";
import { PREPARED_BYTES, PSA_KERNEL } from "../../kernels/psa/mod.ts";
import { trackingKernel } from "../../kernels/tracking/mod.ts";
import { transportKernel } from "../../kernels/transport/mod.ts";
import type { Routes } from "../monitor/server.ts";
import type { Manifest } from "../sdk/manifest.ts";
import { cachedFile, digest } from "../storage/cache.ts";
import { compiledKernel } from "../storage/kernels.ts";
import { nominalFields } from "../storage/nominal_basis.ts";
import { stepFor, STEPS } from "./chain.ts";
import { measure, type Measurement } from "./measure.ts";
import { kernelPath } from "./stand_ins/kernels.ts";

export interface PluginAbout {
  name: string;
  version: string;
  hash: string;
  manifest: Manifest;
  /** Those of the command line. */
  options: Record<string, string>;
}

export interface LabPlugin {
  about: PluginAbout;
  code: Uint8Array;
  kernels: Map<string, Uint8Array>;
  runInSandbox(input: Uint8Array): Promise<Uint8Array>;
}

/** What the page is first told. */
export interface About {
  deno: string;
  plugin?: PluginAbout & { kernels: string[]; from: string };
}

type Report = (activity: string, fraction?: number) => void;

const KERNELS = [transportKernel, digitiserKernel, preprocessKernel, PSA_KERNEL, trackingKernel];
const TYPES: Record<string, string> = { html: "text/html", css: "text/css", js: "text/javascript" };

const SCRIPTS_ONLY = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'";
const OWN_FILES = `${SCRIPTS_ONLY}; connect-src 'self'; style-src 'self'; img-src data:; frame-ancestors 'none'`;
/** A worker is bound by the policy that came with its script, and a plugin runs in this one. */
const GUEST = "/guest.js", GUEST_POLICY = `${SCRIPTS_ONLY}; worker-src 'none'`;

function respond(path: string, content: string | Uint8Array): Response {
  const type = TYPES[path.split(".").at(-1)!];
  return new Response(content as BodyInit, {
    headers: {
      "content-type": type ? `${type}; charset=utf-8` : "application/octet-stream",
      "content-security-policy": path === GUEST ? GUEST_POLICY : OWN_FILES,
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
      "cross-origin-resource-policy": "same-origin",
      // These two give the page a fine clock.
      "cross-origin-opener-policy": "same-origin",
      "cross-origin-embedder-policy": "require-corp",
    },
  });
}

async function scripts(programHash: string): Promise<Record<string, string>> {
  const make = async (): Promise<Uint8Array> =>
    new TextEncoder().encode(JSON.stringify(await (await import("./bundle.ts")).bundleLab()));
  return JSON.parse(await Deno.readTextFile(await cachedFile(`lab-${digest(programHash)}.json`, make)));
}

async function preparedBasis(crystal: number, report: Report): Promise<Uint8Array> {
  const address = await loadSubspace(await basisFile(NOMINAL, crystal, report), report);
  return new Uint8Array((await sharedAnalyser()).data.buffer, address, PREPARED_BYTES).slice();
}

/** `programHash` changes with the sources. */
export async function labRoutes(programHash: string, report: Report, plugin?: LabPlugin): Promise<Routes> {
  const files = new Map<string, () => string | Uint8Array | Promise<Uint8Array>>();
  const measured = new Map<string, Promise<Measurement>>();
  function reference(name: string): Promise<Measurement> {
    const { actor, options, from } = STEPS[name];
    const run = async (): Promise<Measurement> =>
      measure(actor, { options, input: from ? (await reference(from)).output : undefined });
    if (!measured.has(name)) measured.set(name, run());
    return measured.get(name)!;
  }

  for (const [name, text] of Object.entries(await scripts(programHash))) files.set(`/${name}`, () => text);
  for (const kernel of KERNELS) {
    files.set(kernelPath(kernel), async () => Deno.readFile((await compiledKernel(kernel)).file));
  }
  SHAPES.forEach(({ name }, crystal) => {
    const progress = (fraction: number): void => report(`computing the fields of shape ${name}`, fraction);
    files.set(`/fields/${name}.bin`, async () => Deno.readFile(await nominalFields(name, progress)));
    files.set(`/bases/${name}.bin`, () => preparedBasis(crystal, report));
  });
  for (const name of Object.keys(STEPS)) files.set(`/deno/${name}.adf`, async () => (await reference(name)).output);

  const about: About = { deno: Deno.version.deno };
  if (plugin) {
    const from = stepFor(plugin.about.manifest), code = await (await import("./bundle.ts")).linkPlugin(plugin.code);
    about.plugin = { ...plugin.about, kernels: [...plugin.kernels.keys()], from };
    files.set("/plugin.js", () => code);
    for (const [name, wasm] of plugin.kernels) files.set(`/plugin/${name}.wasm`, () => wasm);
    let output: Promise<Uint8Array> | undefined;
    files.set("/deno/plugin.adf", () => output ??= reference(from).then(({ output }) => plugin.runInSandbox(output)));
  }

  const page = await Deno.readTextFile(new URL("./page/index.html", import.meta.url));
  return Object.fromEntries([
    ["GET /", () => respond("/index.html", page)],
    ["GET /about", () => about],
    ...Object.keys(STEPS).map((name) => [`GET /deno/${name}.json`, async () => (await reference(name)).rate]),
    ...[...files].map(([path, content]) => [`GET ${path}`, async () => respond(path, await content())]),
  ]);
}
