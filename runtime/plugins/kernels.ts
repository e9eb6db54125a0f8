// The kernels that a plugin's package.json lists: AssemblyScript sources, Rust crates and ready .wasm files.
import { existsSync, globSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { InputError } from "../adf/error.ts";
import { digest } from "../storage/cache.ts";
import { compiledKernel } from "../storage/kernels.ts";
import { confined } from "./bundle.ts";
import { printable } from "./sandbox/printable.ts";

export const isCrate = (path: string): boolean => basename(path) === "Cargo.toml";

const BUILT = "pkg/kernel_bg.wasm";
const BUILT_FROM = "pkg/sources.txt";

function crateDigest(folder: string, crate: string): string {
  const files = globSync(["Cargo.toml", "build.rs", "src/**/*.rs"], { cwd: crate }).sort();
  return digest(...files.flatMap((file) => [file, Deno.readFileSync(confined(folder, join(crate, file)))]));
}

/** Cargo runs build scripts and macros with the user's rights, so only an explicit command comes here. */
export async function buildCrate(folder: string, path: string): Promise<void> {
  const crate = dirname(confined(folder, path)), sources = crateDigest(folder, crate);
  const args = ["build", "--release", "--target", "web", "--no-pack", "--out-name", "kernel"];
  try {
    const { success } = await new Deno.Command("wasm-pack", { args, cwd: crate }).spawn().status;
    if (!success) throw new InputError(`wasm-pack could not build ${path}`);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
    throw new InputError(`${path} needs wasm-pack, and Rust with the wasm32-unknown-unknown target, on PATH`);
  }
  await Deno.writeTextFile(join(crate, BUILT_FROM), sources);
}

function readBuiltCrate(folder: string, path: string): Uint8Array {
  const crate = dirname(confined(folder, path)),
    read = (file: string): Uint8Array => Deno.readFileSync(confined(folder, join(crate, file)));
  if (
    existsSync(join(crate, BUILT_FROM)) && new TextDecoder().decode(read(BUILT_FROM)) === crateDigest(folder, crate)
  ) {
    return read(BUILT);
  }
  throw new InputError(
    `its Rust kernel has not been built from its present sources: run agaflow plugin build ${folder}`,
  );
}

/** `folder` is the plugin's real path. */
export async function readKernel(folder: string, path: string): Promise<Uint8Array> {
  if (isCrate(path)) return readBuiltCrate(folder, path);
  if (path.endsWith(".wasm")) return await Deno.readFile(confined(folder, path));
  if (!path.endsWith(".ts")) {
    throw new InputError(`the kernel ${printable(path)} is not a .ts, .wasm or Cargo.toml file`);
  }
  const read = (file: string): string => Deno.readTextFileSync(confined(folder, file));
  const { file } = await compiledKernel({ entry: pathToFileURL(confined(folder, path)) }, read)
    .catch(({ message }) => Promise.reject(new InputError(message.split("\n").map(printable).join("\n"))));
  return await Deno.readFile(file);
}
