// All that the lab's server gives out. Whatever is slow is made when it is first asked for.
import { basisFile, loadSubspace, NOMINAL, sharedAnalyser } from "../../actors/psa/bases.ts";
import { compressionKernel } from "../../kernels/compression/mod.ts";
import { digitiserKernel } from "../../kernels/digitiser/mod.ts";
import { SHAPES } from "../../kernels/geometry/mod.ts";
import { preprocessKernel } from "../../kernels/preprocess/mod.ts";
import { PREPARED_BYTES, PSA_KERNEL } from "../../kernels/psa/mod.ts";
import { trackingKernel } from "../../kernels/tracking/mod.ts";
import { transportKernel } from "../../kernels/transport/mod.ts";
import type { Routes } from "../monitor/server.ts";
import type { Manifest } from "../sdk/manifest.ts";
import { compiledKernel } from "../storage/kernels.ts";
import { nominalFields } from "../storage/nominal_basis.ts";
import { stepFor, STEPS } from "./chain.ts";
import { cachedBundle, respond } from "./files.ts";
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

const KERNELS = [transportKernel, digitiserKernel, preprocessKernel, PSA_KERNEL, trackingKernel, compressionKernel];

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

  const scripts = await cachedBundle("lab", programHash, async () => (await import("./bundle.ts")).bundleLab());
  for (const [name, text] of Object.entries(scripts)) files.set(`/${name}`, () => text);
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
