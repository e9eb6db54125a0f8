// A plugin's npm package. It is only ever read in memory: nothing in it is unpacked to disk or run by an installer.
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { createTar, parseTar } from "nanotar";
import * as v from "valibot";
import { InputError } from "../adf/error.ts";
import type { Manifest } from "../sdk/manifest.ts";
import { cachedFile, cacheFolder, hashOf } from "../storage/cache.ts";
import { formatJson } from "../storage/text_file.ts";
import type { PluginIdentity } from "../topology/plan.ts";
import { printable } from "./sandbox/printable.ts";
import { describeIssue } from "./sandbox/reply.ts";

/** Raised when plugins that were built for the SDK as it was would no longer work. */
const API_VERSION = 1;
export const MOST_PACKAGE_BYTES = 128e6;
const MOST_JSON_BYTES = 1e6;

/** Where stack traces place a plugin's sources, so that its package holds no path of its author's machine. */
export const SOURCE_ROOT = "file:///plugin/";

export const PACKAGE_NAME = /^(@[a-z\d][a-z\d._-]*\/)?[a-z\d][a-z\d._-]*$/;

export const Identity = {
  name: v.pipe(v.string(), v.regex(PACKAGE_NAME, "a name is in lower case, such as @lab/core-gate")),
  version: v.pipe(v.string(), v.regex(/^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[\dA-Za-z.-]+)?$/, "a version is like 1.2.0")),
};
export const KernelName = v.pipe(
  v.string(),
  v.regex(/^[\w-]{1,64}$/, "a kernel's name has up to 64 letters, digits, - and _ only"),
);

export interface PluginCode {
  /** One ES module, which imports only "agaflow" and `node:` modules. */
  code: Uint8Array;
  kernels: Map<string, Uint8Array>;
}

export interface PluginPackage extends PluginIdentity, PluginCode {
  /** Its package.json, and its README. */
  about: Record<string, unknown>;
  readme?: string;
  /** Unchecked. */
  manifest: unknown;
  archive: Uint8Array;
}

export function parseJson<Schema extends v.GenericSchema>(
  schema: Schema,
  bytes: Uint8Array,
  file: string,
): v.InferOutput<Schema> {
  if (bytes.length > MOST_JSON_BYTES) throw new InputError(`${file} is over the limit of ${MOST_JSON_BYTES} bytes`);
  const json = v.pipe(v.string(), v.parseJson(), schema);
  const { success, output, issues } = v.safeParse(json, new TextDecoder().decode(bytes), { abortEarly: true });
  if (!success) throw new InputError(`${file}: ${describeIssue(issues)}`);
  return output;
}

/** The same content gives the same bytes, so a plugin run from its source has the hash that it will be published with. */
export async function makeArchive(
  about: object,
  manifest: Manifest,
  { code, kernels }: PluginCode,
  documents: Map<string, Uint8Array>,
): Promise<Uint8Array> {
  const files: [string, string | Uint8Array][] = [
    ["package.json", formatJson({ ...about, type: "module", exports: "./plugin.js" })],
    ["manifest.json", formatJson({ api: API_VERSION, kernels: [...kernels.keys()], actor: manifest })],
    ["plugin.js", code],
    ...[...kernels].map(([name, wasm]): [string, Uint8Array] => [`${name}.wasm`, wasm]),
    ...documents,
  ];
  // The date is the one that npm gives every file.
  const attrs = { mtime: Date.UTC(1985, 9, 26, 8, 15), mode: "644", uid: 0, gid: 0 };
  const tar = createTar(files.map(([name, data]) => ({ name: `package/${name}`, data })), { attrs });
  if (tar.length > MOST_PACKAGE_BYTES) throw new InputError(`it is over the limit of ${MOST_PACKAGE_BYTES / 1e6} MB`);
  // Unlike zlib's, this library's output does not depend on the processor.
  return (await import("fflate")).gzipSync(tar, { mtime: 0 });
}

function filesIn(archive: Uint8Array): Map<string, Uint8Array> {
  try {
    const entries = parseTar(new Uint8Array(gunzipSync(archive, { maxOutputLength: MOST_PACKAGE_BYTES })));
    return new Map(entries.map(({ name, data }) => [name.replace(/^package\//, ""), data ?? new Uint8Array()]));
  } catch (error) {
    const limit = `${MOST_PACKAGE_BYTES / 1e6} MB`;
    throw new InputError(`it is not a .tgz package of up to ${limit}: ${printable((error as Error).message)}`);
  }
}

export function readPackage(archive: Uint8Array): PluginPackage {
  const files = filesIn(archive);
  const file = (name: string): Uint8Array => {
    if (files.has(name)) return files.get(name)!;
    throw new InputError(`the package has no ${name}, so it was not made by agaflow plugin pack`);
  };
  const about = parseJson(v.looseObject(Identity), file("package.json"), "package.json");
  const { api } = parseJson(v.object({ api: v.number() }), file("manifest.json"), "manifest.json");
  if (api !== API_VERSION) {
    throw new InputError(`it needs version ${api} of the plugin API, and this agaflow has version ${API_VERSION}`);
  }
  const { kernels, actor } = parseJson(
    v.object({ kernels: v.array(KernelName), actor: v.unknown() }),
    file("manifest.json"),
    "manifest.json",
  );
  return {
    ...{ name: about.name, version: about.version, hash: hashOf(archive), about, manifest: actor, archive },
    readme: files.has("README.md") ? new TextDecoder().decode(files.get("README.md")) : undefined,
    code: file("plugin.js"),
    kernels: new Map(kernels.map((name) => [name, file(`${name}.wasm`)])),
  };
}

const cacheName = (hash: string): string =>
  `plugin-${Buffer.from(hash.slice("sha512-".length), "base64").toString("hex")}.tgz`;

/** The cached package with this hash. A copy that has been altered does not count. */
export async function storedPackage(hash: string): Promise<PluginPackage | undefined> {
  const archive = await Deno.readFile(join(cacheFolder(), cacheName(hash))).catch(() => undefined);
  return archive && hashOf(archive) === hash ? readPackage(archive) : undefined;
}

export async function storePackage({ hash, archive }: PluginPackage): Promise<void> {
  const store = (): Promise<string> => cachedFile(cacheName(hash), () => archive), path = await store();
  if (hashOf(await Deno.readFile(path)) !== hash) await Deno.remove(path).then(store);
}
