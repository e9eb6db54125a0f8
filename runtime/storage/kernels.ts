// Compiles AssemblyScript kernels on first use and keeps them in the cache, keyed by their sources.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { cachedFile, digest } from "./cache.ts";
import type { CompileJob, CompileResult } from "./kernel_compiler.ts";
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

async function compile(job: CompileJob): Promise<Uint8Array> {
  const worker = new Worker(new URL("./kernel_compiler.ts", import.meta.url), { type: "module" });
  const result = await new Promise<CompileResult>((resolve) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = (event) => (event.preventDefault(), resolve(event.message));
    worker.postMessage(job);
  });
  worker.terminate();
  if (typeof result === "string") throw new Error(`${job.entry} does not compile:\n${result}`);
  return result;
}

/** The cached .wasm file. Every source is read through `read`. */
export async function compiledKernel(
  { entry, flags = [] }: KernelSource,
  read: Read = Deno.readTextFileSync,
): Promise<{ file: string; key: string }> {
  const path = fileURLToPath(entry), sources = collectSources(path, read);
  const allFlags = [...COMMON_FLAGS, ...flags];
  const key = digest(project.imports.assemblyscript, allFlags.join(" "), ...sources.values());
  return {
    file: await cachedFile(`kernel-${key}.wasm`, () => compile({ entry: path, flags: allFlags, sources })),
    key,
  };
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
