import assert from "node:assert/strict";
import { eventPsa, l3t, psa } from "agaflow";
import { framesOf, makeFrames, runActor } from "agaflow/testing";
import { Scratch } from "../../tests/support/run.ts";
import actor from "./mod.ts";

const [like] = framesOf(makeFrames((out) => void out.create(psa)), psa);

/** Three events, with a frame that is no event after the first. */
const INPUT = makeFrames((out) =>
  [[100, 900], [900], [50, 60, 150]].forEach((energies, event) => {
    out.open(eventPsa, like);
    for (const energy of energies) out.create(psa).coreEnergy = energy;
    out.close();
    if (event === 0) out.create(psa).coreEnergy = 900;
  })
);

async function trial(options, input = INPUT) {
  using scratch = new Scratch();
  const result = await runActor(actor, { options: { ...options, file: scratch.path("l3t.json") }, input });
  const tags = framesOf(result.output, l3t).map(({ pass }) => pass);
  return { ...result, tags, record: JSON.parse(scratch.text("l3t.json")) };
}

Deno.test("l3t tags every event and drops nothing by default, and a second pass replaces the tags", async () => {
  const filter = "100<core.energy<200", { output, tags, record } = await trial({ filter });
  assert.deepEqual([tags, framesOf(output, psa).length], [[1, 0, 1], 7]);
  assert.deepEqual(record, { format: 1, mode: "tag", periods: [{ from: 0, filter, passed: 2, failed: 1 }] });
  assert.deepEqual((await trial({}, output)).tags, [1, 1, 1]);
});

Deno.test("l3t counts the events that it vetoes, and lets other frames through", async () => {
  const { output, account } = await trial({ filter: "(3<event.fold<3)|(0.1<DAQ:EVR:Evt162<2)", mode: "veto" });
  assert.deepEqual(framesOf(output, psa).map(({ coreEnergy }) => coreEnergy), [900, 50, 60, 150]);
  assert.deepEqual({ ...account.rejected }, { vetoed: 2 });
});

Deno.test("a filter on what the input cannot hold is refused before the run begins", async () => {
  using scratch = new Scratch();
  const { started, failures } = await scratch.run({
    boards: { use: "simulator", emit: "hits", decays: 10 },
    build: { use: "event-builder", from: "boards" },
    l3t: { use: "l3t", from: "build", mode: "veto", filter: "0<gamma.energy<1" },
    save: { use: "adf-writer", from: "l3t", file: "out.adf" },
  });
  assert.equal(started, false);
  assert.match(failures[0].text, /position 3 .*unknown variable "gamma.energy"/);
});
