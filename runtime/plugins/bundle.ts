// Makes one module of a plugin's sources, without running them and without reading beyond their folder.
import { existsSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, relative, resolve } from "node:path";
import { build, type BuildFailure, type OnResolveArgs, type OnResolveResult } from "esbuild";
import { InputError } from "../adf/error.ts";
import { within } from "../storage/folders.ts";
import { printable } from "./sandbox/printable.ts";

const PROVIDED = ["agaflow", "agaflow/testing"];

const isInside = (folder: string, path: string): boolean => within(folder, path) !== undefined;

/** The real path of a file in the real `folder`. A link that leads out of the folder is refused. */
export function confined(folder: string, path: string): string {
  const full = resolve(folder, path), shown = printable(relative(folder, full));
  if (isInside(folder, full) && !existsSync(full)) throw new InputError(`${shown} does not exist`);
  if (isInside(folder, full) && isInside(folder, Deno.realPathSync(full))) return Deno.realPathSync(full);
  throw new InputError(`${shown} is outside the plugin's folder`);
}

function isInstalled(folder: string, from: string, specifier: string): boolean {
  const name = specifier.split("/").slice(0, specifier.startsWith("@") ? 2 : 1).join("/");
  return isInside(folder, from) &&
    (existsSync(join(from, "node_modules", name)) || isInstalled(folder, dirname(from), name));
}

/** Undefined leaves the import to esbuild. */
function screen(folder: string, { path, resolveDir }: OnResolveArgs): OnResolveResult | undefined {
  const refuse = (why: string): OnResolveResult => ({ errors: [{ text: `"${path}" ${why}` }] });
  if (PROVIDED.includes(path)) return { external: true };
  if (isBuiltin(path)) return { external: true, path: path.replace(/^(node:)?/, "node:") };
  if (/^[./]/.test(path)) {
    return isInside(folder, resolve(resolveDir, path)) ? undefined : refuse("is outside the plugin's folder");
  }
  if (/^\w+:/.test(path)) return refuse("is a URL, and a plugin imports only its own files and node_modules");
  if (path.startsWith("#") || isInstalled(folder, resolveDir, path)) return undefined;
  return refuse("is not in the plugin's own node_modules: npm install it there");
}

/** `folder` is a real path, and `entry` the text of a module that lies in it. Stack traces start from `sourceRoot`. */
export async function bundle(folder: string, entry: string, sourceRoot: string): Promise<Uint8Array> {
  try {
    const { outputFiles } = await build({
      stdin: { contents: entry, resolveDir: folder },
      ...{ absWorkingDir: folder, bundle: true, write: false, logLevel: "silent", tsconfigRaw: {} },
      ...{ format: "esm", platform: "neutral", mainFields: ["module", "main"], target: "es2024" },
      ...{ sourcemap: "inline", sourcesContent: false, sourceRoot },
      // The true one is a blob: URL, from which libraries cannot make others.
      define: { "import.meta.url": JSON.stringify(new URL("mod.ts", sourceRoot)) },
      plugins: [{
        name: "confine",
        setup(builder): void {
          builder.onResolve({ filter: /./ }, (request) => screen(folder, request));
          // Links, and imports with a pattern, get past the screen.
          builder.onLoad({ filter: /./ }, ({ path }) => {
            if (!isInside(folder, path)) return { errors: [{ text: `${path} is outside the plugin's folder` }] };
          });
        },
      }],
    });
    return outputFiles[0].contents;
  } catch (error) {
    const { text, location } = (error as BuildFailure).errors?.[0] ?? {};
    if (!text) throw error;
    throw new InputError(printable(location ? `${location.file}:${location.line}: ${text}` : text));
  }
}
