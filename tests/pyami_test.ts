// Runs python/tests, each file against programs that it starts itself.
import assert from "node:assert/strict";
import { join } from "node:path";
import { COMMAND, ROOT } from "./support/programs.ts";
import { passesUnitTests, PYTHON, python, pythonHas } from "./support/python.ts";
import { Scratch } from "./support/run.ts";

async function passes(file, modules = join(ROOT, "python/src")) {
  const env = {
    PYTHONPATH: modules,
    AGAFLOW_COMMAND: JSON.stringify([Deno.execPath(), ...COMMAND]),
    AGAFLOW_TOKEN: "",
  };
  await passesUnitTests(file, env);
}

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
  ignore: !await pythonHas("pcdsdaq", "ophyd", "bluesky", "hatchling"),
  async fn() {
    using scratch = new Scratch();
    const options = ["--no-index", "--no-deps", "--no-build-isolation", "--target", scratch.folder];
    const { success, stderr } = await python(["-m", "pip", "install", ...options, join(ROOT, "python")]);
    assert.ok(success, stderr);
    await passes("test_pcdsdaq", scratch.folder);
  },
});
