// Runs a plugin's tests. They are the plugin's code too, so they are bundled and confined as it is.
import { globSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { InputError } from "../adf/error.ts";
import { confinement, makeScratch } from "./sandbox/program.ts";
import { compile, readSource } from "./source.ts";

const NOT_SOURCES = ["node_modules", "target"];

/** Deno would follow a link out of a folder that may be read, so each plain file is named. */
function testData(folder: string): string[] {
  return globSync("testdata/**", { cwd: folder }).map((file) => join(folder, file))
    .filter((path) => Deno.lstatSync(path).isFile && Deno.realPathSync(path) === path);
}

/** Returns whether they all passed. */
export async function runTests(path: string): Promise<boolean> {
  const source = readSource(path), { folder } = source;
  const tests = globSync("**/*_test.ts", { cwd: folder, exclude: NOT_SOURCES }).sort();
  if (tests.length === 0) throw new InputError("it has no file whose name ends in _test.ts");
  const imports = tests.map((file) => `import ${JSON.stringify(`./${file}`)};`).join("");
  const { code, kernels } = await compile(source, imports, pathToFileURL(`${folder}/`).href);

  const scratch = await makeScratch();
  try {
    const placed = (name: string, bytes: Uint8Array): string => {
      Deno.writeFileSync(join(scratch, name), bytes);
      return `Deno.readFileSync(${JSON.stringify(join(scratch, name))})`;
    };
    const modules = [...kernels].map(([name, wasm]) => `[${JSON.stringify(name)}, ${placed(`${name}.wasm`, wasm)}]`);
    const entry = join(scratch, "tests.js");
    await Deno.writeTextFile(
      entry,
      `import { importPlugin } from "agaflow";\nawait importPlugin(${placed("code.js", code)}, [${modules}]);`,
    );
    const { flags, env } = await confinement({ read: [scratch, ...testData(folder)] }, scratch);
    const child = new Deno.Command(Deno.execPath(), {
      args: ["test", ...flags, entry],
      ...{ cwd: folder, clearEnv: true, stdin: "null" },
      env: { ...env, ...(Deno.noColor || !Deno.stdout.isTerminal()) && { NO_COLOR: "1" } },
    }).spawn();
    return (await child.status).success;
  } finally {
    await Deno.remove(scratch, { recursive: true });
  }
}
