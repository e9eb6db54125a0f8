// Runs python/tests, each file against programs that it starts itself.
import assert from "node:assert/strict";
import { join } from "node:path";
import { findProgram } from "./support/programs.ts";
import { COMMAND, ROOT, Scratch } from "./support/run.ts";

const PYTHON = findProgram("python3");

async function python(args, modules = join(ROOT, "python/src")) {
  const env = {
    PYTHONPATH: modules,
    PYTHONDONTWRITEBYTECODE: "1",
    AGAFLOW_COMMAND: JSON.stringify([Deno.execPath(), ...COMMAND]),
    AGAFLOW_TOKEN: "",
  };
  const { success, stderr } = await new Deno.Command(PYTHON, { args, env, cwd: join(ROOT, "python/tests") }).output();
  return { success, text: new TextDecoder().decode(stderr) };
}

async function passes(file, modules) {
  const { success, text } = await python(["-m", "unittest", file], modules);
  assert.ok(success && /Ran [1-9]\d* test.*\s+OK\s*$/m.test(text), text);
}

const has = async (...names) =>
  PYTHON !== undefined &&
  (await python(["-c", `import importlib.util as u; assert all(map(u.find_spec, ${JSON.stringify(names)}))`])).success;

Deno.test({
  name: "pyami's entries equal what two runs wrote, with replicas, a plugin, steps and a veto",
  ignore: !PYTHON,
  fn: () => passes("test_results"),
});

Deno.test({
  name: "pyami names mistakes, keeps to its limits, guards the token, and frees entries",
  ignore: !PYTHON,
  fn: () => passes("test_clients"),
});

Deno.test({
  name: "pcdsdaq's AmiDet runs on the online topology, with the package as pip installs it",
  ignore: !await has("pcdsdaq", "ophyd", "bluesky", "hatchling"),
  async fn() {
    using scratch = new Scratch();
    const options = ["--no-index", "--no-build-isolation", "--target", scratch.folder];
    const { success, text } = await python(["-m", "pip", "install", ...options, join(ROOT, "python")]);
    assert.ok(success, text);
    await passes("test_pcdsdaq", scratch.folder);
  },
});
