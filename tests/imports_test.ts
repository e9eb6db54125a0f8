import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { ROOT } from "./support/programs.ts";

const ALLOWED = {
  adf: [],
  sdk: ["adf"],
  kernels: ["adf", "sdk"],
  storage: ["adf", "sdk", "kernels"],
  topology: ["adf", "sdk", "storage", "kernels"],
  plugins: ["adf", "sdk", "storage", "topology"],
  engine: ["adf", "sdk", "storage", "topology", "plugins"],
  actors: ["sdk", "storage", "kernels"],
  monitor: ["adf", "sdk", "storage", "topology", "engine", "kernels"],
  web: ["monitor", "adf", "sdk", "storage", "plugins", "kernels", "actors"],
  cluster: ["engine", "monitor", "adf", "sdk", "storage", "topology", "plugins", "kernels"],
  cli: ["cluster", "web", "monitor", "adf", "sdk", "storage", "topology", "plugins", "engine", "kernels"],
};

const sources = globSync("{runtime,actors,kernels}/**/*.ts", { cwd: ROOT })
  .filter((path) => !path.endsWith("_test.ts") && !path.includes("/training/"))
  .map((path) => ({ path, text: Deno.readTextFileSync(join(ROOT, path)) }));
const layerOf = (path) => path.split("/")[path.startsWith("runtime/") ? 1 : 0];

function importsOf({ path, text }) {
  return [...text.matchAll(/(?:from |import\()"(\.[^"]+|agaflow[^"]*)"/g)].map(([, specifier]) =>
    specifier.startsWith("agaflow") ? "runtime/sdk/mod.ts" : relative(ROOT, join(ROOT, dirname(path), specifier))
  ).filter((target) => !target.endsWith(".json"));
}

Deno.test("imports point one way, and no actor imports another", () => {
  assert.ok(sources.length > 50);
  const wrong = sources.flatMap((source) =>
    importsOf(source).filter((target) => {
      const [from, to] = [source.path, target].map(layerOf);
      return from === to
        ? from === "actors" && source.path.split("/")[1] !== target.split("/")[1]
        : !ALLOWED[from].includes(to);
    }).map((target) => `${source.path} -> ${target}`)
  );
  assert.deepEqual(wrong, []);
});

Deno.test("adf, sdk and the kernels use nothing that a browser lacks", () => {
  const portable = sources.filter(({ path }) => ["adf", "sdk", "kernels"].includes(layerOf(path)));
  assert.deepEqual(portable.filter(({ text }) => /\bDeno\.|"node:/.test(text)).map(({ path }) => path), []);
});
