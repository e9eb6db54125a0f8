import assert from "node:assert/strict";
import { psa } from "agaflow";
import { framesOf, runActor } from "agaflow/testing";
import postPsa from "../actors/post-psa/mod.ts";
import preprocess from "../actors/preprocess/mod.ts";
import analysis from "../actors/psa/mod.ts";
import simulator from "../actors/simulator/mod.ts";
import { near } from "./support/numbers.ts";
import { Scratch } from "./support/run.ts";
import { writeSimulatedConf } from "./support/simulated_conf.ts";

Deno.test("a Conf folder of the simulator's constants calibrates as the constants themselves do", async () => {
  const run = async (actor, options, input) => (await runActor(actor, { options, input })).output;
  const detector = { neutron_damage: "3 m", dead_segments: { "00A": 7 } };
  const raw = await run(simulator, { crystals: ["00A", "01A"], decays: 20_000, detector });
  using scratch = new Scratch();
  writeSimulatedConf(scratch.folder, raw);
  async function analyse(calibration) {
    const hits = await run(analysis, { basis: "nominal" }, await run(preprocess, { calibration }, raw));
    return framesOf(await run(postPsa, { calibration }, hits), psa);
  }
  const fromFiles = await analyse(scratch.folder), direct = await analyse("simulated");
  assert.ok(direct.length > 200);
  assert.equal(fromFiles.length, direct.length);
  direct.forEach((frame, index) => {
    near(fromFiles[index].coreEnergy, frame.coreEnergy, 0.1);
    near(fromFiles[index].timestamp, frame.timestamp, 0);
    assert.equal(fromFiles[index].hitCount, frame.hitCount);
  });
});
