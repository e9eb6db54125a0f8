// The plugins that `plugin new` makes are built, tested, type-checked and run.
import assert from "node:assert/strict";
import { join } from "node:path";
import { cacheFolder } from "../runtime/storage/cache.ts";
import { parse, PSA } from "./support/frames.ts";
import { findProgram } from "./support/programs.ts";
import { Scratch } from "./support/run.ts";

// So that wasm-bindgen is compiled once, and not in every run of the tests.
Deno.env.set("CARGO_TARGET_DIR", join(cacheFolder(), "cargo"));

async function succeeds(scratch, ...args) {
  const { code, stdout, stderr } = await scratch.agaflow(...args);
  assert.equal(code, 0, stdout + stderr);
  return stdout;
}

async function typeErrors(scratch) {
  const options = {
    args: ["check", "--quiet", "mod.ts", "mod_test.ts"],
    cwd: scratch.path("gate"),
    env: { NO_COLOR: "1" },
  };
  return new TextDecoder().decode((await new Deno.Command(Deno.execPath(), options).output()).stderr);
}

async function makeAndRun(scratch, ...flags) {
  await succeeds(scratch, "plugin", "new", "gate", ...flags);
  assert.match(await succeeds(scratch, "plugin", "test", "gate"), /1 passed \| 0 failed/);
  const { totals } = JSON.parse(await succeeds(scratch, "run", "gate/topology.yaml", "--json"));
  const energies = parse(scratch.read("out/gated.adf")).filter(({ id }) => id === PSA)
    .map(({ bytes }) => new DataView(bytes.buffer).getFloat32(24, true));
  assert.ok(totals.gate.rejected["below threshold"] > 1000 && energies.every((keV) => keV >= 200));
  const { counts } = JSON.parse(scratch.text("out/topology.spectra.json")).spectra["gate/energy"];
  // The gain of 1.002 has moved the line at 1332.5 keV.
  assert.ok(Math.abs(counts.indexOf(Math.max(...counts.slice(1300))) - 1335) <= 1);
  assert.equal(await typeErrors(scratch), "");
}

Deno.test("a new plugin works, and its test and its types catch mistakes", async () => {
  using scratch = new Scratch();
  await makeAndRun(scratch, "--name", "@lab/gate");
  assert.match(await succeeds(scratch, "actors", "./gate"), /threshold \(energy; default 50 keV\)/);
  const source = scratch.text("gate/mod.ts").replace("options.threshold", "options.treshold");
  scratch.write("gate/mod.ts", source);
  assert.match(await typeErrors(scratch), /Did you mean 'threshold'/);
  const { code, stdout } = await scratch.agaflow("plugin", "test", "gate");
  assert.equal(code, 1);
  assert.match(stdout, /gate\/mod_test\.ts:12/);
  assert.match((await scratch.agaflow("plugin", "new", "gate")).stderr, /not empty/);
  assert.equal(scratch.text("gate/mod.ts"), source);
});

Deno.test("so does one with an AssemblyScript kernel", async () => {
  using scratch = new Scratch();
  await makeAndRun(scratch, "--kernel", "assemblyscript");
});

Deno.test("and one with a Rust kernel, which is never run stale", { ignore: !findProgram("wasm-pack") }, async () => {
  using scratch = new Scratch();
  await makeAndRun(scratch, "--kernel", "rust");
  scratch.write("gate/src/lib.rs", scratch.text("gate/src/lib.rs").replace("(values, gain);", "(values, -gain);"));
  assert.match((await scratch.agaflow("plugin", "test", "gate")).stderr, /run agaflow plugin build/);
  await succeeds(scratch, "plugin", "build", "gate");
  assert.equal((await scratch.agaflow("plugin", "test", "gate")).code, 1);
});
