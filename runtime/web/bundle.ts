// Bundles pages and workers. The built-in actors go in as they are, but for the modules that read files.
import { createRequire } from "node:module";
import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import { build, type BuildOptions, type OnLoadResult, type Plugin } from "esbuild";
import { InputError } from "../adf/error.ts";
import { printable } from "../plugins/sandbox/printable.ts";

const pathOf = (file: string): string => fileURLToPath(new URL(file, import.meta.url));
const ROOT = pathOf("../../");

/** Each of these is replaced by the file of the same name in stand_ins/, which asks the server. */
const READS_FILES = /(storage\/(kernels|nominal_basis|conditions\/calibrations)|actors\/psa\/bases)\.ts$/;

const COMMON: BuildOptions = { bundle: true, format: "esm", target: "es2023", tsconfigRaw: {}, logLevel: "silent" };

function libraryPath(name: string, importer: string): string {
  try {
    return fileURLToPath(import.meta.resolve(name));
  } catch {
    // The import map lacks the libraries that only other libraries use.
    return createRequire(importer).resolve(name);
  }
}

const forBrowsers: Plugin = {
  name: "for browsers",
  setup(builder): void {
    builder.onResolve({ filter: /^[^./]/ }, ({ path, importer }) => ({ path: libraryPath(path, importer) }));
    builder.onLoad({ filter: READS_FILES }, ({ path }) => ({
      contents: `export * from ${JSON.stringify(pathOf(`stand_ins/${path.split("/").at(-1)}`))};`,
    }));
    // A wrapper names its kernel by its own URL, which a bundle would lose.
    builder.onLoad({ filter: /kernels\/\w+\/mod\.ts$/ }, async ({ path }) => ({
      contents: (await Deno.readTextFile(path)).replaceAll("import.meta.url", `"file:///${relative(ROOT, path)}"`),
      loader: "ts",
    }));
  },
};

/** The text of each file, by its name. Import the libraries first, which makes Deno fetch them. */
export async function bundle(entries: Record<string, string>): Promise<Record<string, string>> {
  const { outputFiles } = await build({
    ...{ ...COMMON, write: false, absWorkingDir: ROOT, outdir: "/", plugins: [forBrowsers] },
    entryPoints: Object.entries(entries).map(([out, file]) => ({ out, in: pathOf(file) })),
  });
  return Object.fromEntries(outputFiles.map(({ path, text }) => [path.slice(1), text]));
}

export async function bundleLab(): Promise<Record<string, string>> {
  await Promise.all([import("comlink"), import("fastest-levenshtein"), import("uplot")]);
  return await bundle({
    page: "page/main.ts",
    style: "page/style.css",
    worker: "worker/main.ts",
    guest: "worker/guest.ts",
  });
}

/** A worker has no import map, so the plugin's imports are rewritten. Its code is only parsed, and no file is read. */
export async function linkPlugin(code: Uint8Array): Promise<string> {
  const link: Plugin = {
    name: "link",
    setup(builder): void {
      const refuse = (what: string): OnLoadResult => ({
        errors: [{ text: `the plugin imports ${what}, which a browser lacks` }],
      });
      builder.onResolve(
        { filter: /^/ },
        ({ path }) => path === "agaflow" ? { path: "./guest.js", external: true } : refuse(`"${path}"`),
      );
      // An import with a pattern gets past that.
      builder.onLoad({ filter: /^/ }, () => refuse("files"));
    },
  };
  const { outputFiles } = await build({ ...COMMON, write: false, stdin: { contents: code }, plugins: [link] })
    .catch(({ errors, message }) => Promise.reject(new InputError(printable(errors?.[0]?.text ?? message))));
  return outputFiles[0].text;
}
