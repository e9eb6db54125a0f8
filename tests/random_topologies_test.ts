import assert from "node:assert/strict";
import fc from "fast-check";
import { concat, CONF, frame, psaFrame, range } from "./support/frames.ts";
import { Scratch } from "./support/run.ts";

const KINDS = [
  { use: "time-sorter", window: "30 us" },
  { use: "time-sorter", window: "1 us" },
  { use: "core-gate", threshold: "30 keV" },
  { use: "core-gate", threshold: "1 MeV" },
  { use: "core-gate", each: ["00A", "00B", "00C", "01A"] },
  { use: "stamper" },
  { use: "event-builder", window: "200 ns" },
  { use: "event-builder", window: "2 us", min_fold: 2 },
];

const source = (step) =>
  concat(
    range(150).map((i) => i % 61 === 3 ? frame(CONF, 0) : psaFrame(step * (i >> 1), i % 3, [[0, 1, 2, 3, i % 90]])),
  );

function topologyOf(drawn) {
  const actors = { n0: { use: "adf-reader", files: "a.adf" }, n1: { use: "adf-reader", files: "b.adf" } };
  for (const { kind, picks } of drawn) {
    const names = Object.keys(actors);
    actors[`n${names.length}`] = {
      ...KINDS[kind],
      from: [...new Set(picks.map((pick) => names[pick % names.length]))],
    };
  }
  const taken = Object.values(actors).flatMap(({ from = [] }) => from);
  return {
    ...actors,
    save: { use: "adf-writer", from: Object.keys(actors).filter((name) => !taken.includes(name)), file: "out.adf" },
  };
}

Deno.test("random topologies end, balance, and give the same bytes however they are run", async () => {
  const actor = fc.record({
    kind: fc.nat(KINDS.length - 1),
    picks: fc.array(fc.nat(99), { minLength: 1, maxLength: 3 }),
  });
  let runs = 0;
  const property = fc.asyncProperty(
    fc.array(actor, { minLength: 2, maxLength: 6 }),
    fc.integer({ min: 100, max: 900 }),
    async (drawn, batchBytes) => {
      using scratch = new Scratch({ "a.adf": source(70), "b.adf": source(110) });
      const outputs = [];
      for (const settings of [{ workers: 0 }, { workers: runs++ % 8 ? 0 : 2, capacity: 1, batchBytes }]) {
        const result = await scratch.run(topologyOf(drawn), settings);
        assert.ok(result.complete, result.failures[0]?.text);
        outputs.push(Buffer.from(scratch.read("out.adf")));
      }
      assert.ok(outputs[0].equals(outputs[1]));
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 100 });
});
