// The one file that a sandbox runs, and the command line that confines it.
import { globSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { type Access, isSpecialPath, joinAccess } from "../../sdk/access.ts";
import { cachedFile, digest } from "../../storage/cache.ts";

const RUNTIME = fileURLToPath(new URL("../../", import.meta.url));

/** The files, relative to runtime/, that a plugin can import. */
export const sdkFiles = (): string[] =>
  globSync("{adf,sdk}/*.ts", { cwd: RUNTIME }).filter((file) => !file.endsWith("_test.ts")).sort();

export const readRuntimeFile = (file: string): string => Deno.readTextFileSync(join(RUNTIME, file));

async function bundleProgram(): Promise<Uint8Array> {
  const { build } = await import("esbuild");
  const library = "fastest-levenshtein";
  await import("fastest-levenshtein");
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL("./entry.ts", import.meta.url))],
    alias: { [library]: fileURLToPath(import.meta.resolve(library)) },
    ...{ bundle: true, format: "esm", write: false, absWorkingDir: RUNTIME, tsconfigRaw: {}, logLevel: "silent" },
  });
  return outputFiles[0].contents;
}

let program: Promise<string> | undefined;

/** Its path, which changes with its content. */
export function sandboxProgram(): Promise<string> {
  if (program) return program;
  const files = [...sdkFiles(), ...globSync("plugins/sandbox/*.ts", { cwd: RUNTIME }).sort()];
  return program = cachedFile(`sandbox-${digest(...files.map(readRuntimeFile))}.js`, bundleProgram);
}

export function scratchParent(): string {
  const usual = Deno.realPathSync(tmpdir());
  return isSpecialPath(usual) ? "/tmp" : usual;
}

export const makeScratch = (): Promise<string> => Deno.makeTempDir({ dir: scratchParent(), prefix: "agaflow-" });

/** Nothing can be made under this, so Deno keeps no caches, and web storage has no way onto the disk. */
const NOWHERE = "/dev/null/nowhere";

/** Deno's options, and its environment, for code that is to have `granted` and no more. It writes into `folder`. */
export async function confinement(
  granted: Access,
  folder: string,
): Promise<{ flags: string[]; env: Record<string, string> }> {
  const path = await sandboxProgram(), url = pathToFileURL(path).href, config = join(folder, "deno.json");
  const access = joinAccess([granted, { read: [path] }]);
  // Flags could not hold a path with a comma. To Deno an empty list means everything.
  const permissions = Object.fromEntries(Object.entries(access).filter(([, targets]) => targets.length > 0));
  await Deno.writeTextFile(
    config,
    JSON.stringify({ imports: { "agaflow": url, "agaflow/testing": url }, permissions: { default: permissions } }),
  );
  const passed = [...access.env, ...access.run.length > 0 ? ["PATH"] : []];
  return {
    flags: ["--config", config, "-P", "--no-lock", "--no-prompt", "--no-remote", "--no-npm", "--no-check"],
    env: {
      ...Object.fromEntries(Object.entries(Deno.env.toObject()).filter(([name]) => passed.includes(name))),
      ...{
        DENO_DIR: NOWHERE,
        TMPDIR: NOWHERE,
        DENO_LOG: "error",
        DENO_NO_UPDATE_CHECK: "1",
        DENO_NO_PACKAGE_JSON: "1",
      },
    },
  };
}
