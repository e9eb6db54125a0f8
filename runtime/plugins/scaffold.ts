// Starts a new plugin, and prepares a plugin's folder for work.
import { existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { InputError } from "../adf/error.ts";
import { formatJson } from "../storage/text_file.ts";
import { buildCrate, isCrate } from "./kernels.ts";
import { PACKAGE_NAME } from "./package.ts";
import { readRuntimeFile, sdkFiles } from "./sandbox/program.ts";
import { nameFor, readSource } from "./source.ts";

const TEMPLATES = fileURLToPath(new URL("./templates/", import.meta.url));
const KERNELS = { assemblyscript: "assembly/index.ts", rust: "Cargo.toml" };
export type Language = keyof typeof KERNELS;

function write(path: string, text: string): void {
  Deno.mkdirSync(dirname(path), { recursive: true });
  Deno.writeTextFileSync(path, text);
}

export function createPlugin(folder: string, name: string = nameFor(folder), language?: Language): void {
  if (!PACKAGE_NAME.test(name)) throw new InputError(`"${name}" cannot name a package: try one like @lab/core-gate`);
  if (existsSync(folder) && [...Deno.readDirSync(folder)].some(({ name }) => name !== ".git")) {
    throw new InputError(`${folder} is not empty, and nothing is overwritten`);
  }
  for (const template of ["common", language ?? "plain"]) {
    // Their true names would have npm, git and Deno's tools act on the templates.
    for (const file of globSync("**/*.txt", { cwd: join(TEMPLATES, template) })) {
      const text = Deno.readTextFileSync(join(TEMPLATES, template, file)).replaceAll("{{name}}", name);
      write(join(folder, file.replace(/^_/, ".").replace(/\.txt$/, "")), text);
    }
  }
  const agaflow = language && { kernels: { main: KERNELS[language] } };
  write(join(folder, "package.json"), formatJson({ name, version: "0.1.0", type: "module", private: true, agaflow }));
}

/** Copies the SDK to where editors look for its types, and builds Rust kernels. */
export async function prepare(path: string): Promise<void> {
  const { folder, kernels } = readSource(path), types = join(folder, ".agaflow");
  await Deno.remove(types, { recursive: true }).catch((error) => {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  });
  for (const file of sdkFiles()) write(join(types, file), readRuntimeFile(file));
  const library = new URL("mod.d.ts", import.meta.resolve("fastest-levenshtein"));
  write(join(types, "fastest-levenshtein.d.ts"), Deno.readTextFileSync(library));
  for (const crate of Object.values(kernels).filter(isCrate)) await buildCrate(folder, crate);
}
