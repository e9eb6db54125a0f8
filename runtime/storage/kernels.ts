// Compiles AssemblyScript kernels on first use and keeps them in the cache, keyed by their sources.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { cachedFile, digest } from "./cache.ts";
import project from "../../deno.json" with { type: "json" };

/** Names a kernel's AssemblyScript entry file, and any compiler flags that it needs beyond the common ones. */
export interface KernelSource {
  entry: URL;
  flags?: string[];
}

export interface Kernel {
  module: WebAssembly.Module;
  /** Changes whenever the sources do, so it belongs in the cache key of whatever the kernel computes. */
  digest: string;
}

// Relaxed SIMD stays off: its results differ between processors.
const COMMON_FLAGS = ["-O3", "--noAssert", "--runtime", "stub", "--enable", "simd", "--use", "abort="];
const RELATIVE_IMPORT = /\b(?:from|import)\s+["'](\.[^"']+)["']/g;

type Read = (path: string) => string;

function collectSources(path: string, read: Read, sources = new Map<string, string>()): Map<string, string> {
  if (sources.has(path)) return sources;
  const text = read(path);
  sources.set(path, text);
  for (const [, specifier] of text.matchAll(RELATIVE_IMPORT)) {
    const base = resolve(dirname(path), specifier);
    collectSources(existsSync(`${base}.ts`) ? `${base}.ts` : join(base, "index.ts"), read, sources);
  }
  return sources;
}

/** The compiler sees only `sources`. An asconfig.json in the working folder could make it run any code. */
async function compile(entry: string, flags: string[], sources: Map<string, string>): Promise<Uint8Array> {
  const asc = await import("assemblyscript/asc");
  let binary = new Uint8Array();
  const { error, stderr } = await asc.main([entry, "--outFile", "kernel.wasm", ...flags], {
    readFile: (name, folder) => sources.get(resolve(folder, name)) ?? null,
    listFiles: () => null,
    writeFile: (_name, contents) => void (binary = new Uint8Array(contents as Uint8Array)),
  });
  if (error) throw new Error(`${entry} does not compile:\n${stderr.toString()}`);
  return binary;
}

/** The cached .wasm file. Every source is read through `read`. */
export async function compiledKernel(
  { entry, flags = [] }: KernelSource,
  read: Read = Deno.readTextFileSync,
): Promise<{ file: string; key: string }> {
  const path = fileURLToPath(entry), sources = collectSources(path, read);
  const allFlags = [...COMMON_FLAGS, ...flags];
  const key = digest(project.imports.assemblyscript, allFlags.join(" "), ...sources.values());
  return { file: await cachedFile(`kernel-${key}.wasm`, () => compile(path, allFlags, sources)), key };
}

async function build(source: KernelSource): Promise<Kernel> {
  const { file, key } = await compiledKernel(source);
  return { module: new WebAssembly.Module(await Deno.readFile(file)), digest: key };
}

const loaded = new Map<string, Promise<Kernel>>();

export function loadKernel(source: KernelSource): Promise<Kernel> {
  const key = [source.entry.href, ...source.flags ?? []].join(" ");
  if (!loaded.has(key)) loaded.set(key, build(source));
  return loaded.get(key)!;
}
