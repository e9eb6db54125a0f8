import assert from "node:assert/strict";
import fc from "fast-check";
import { RANDOM_INPUTS, randomTopologies } from "./support/random_topologies.ts";
import { Scratch } from "./support/run.ts";

Deno.test("random topologies end, balance, and give the same bytes however they are run", async () => {
  let runs = 0;
  const property = fc.asyncProperty(
    randomTopologies,
    fc.integer({ min: 100, max: 900 }),
    async (actors, batchBytes) => {
      using scratch = new Scratch(RANDOM_INPUTS);
      const outputs = [];
      for (const settings of [{ workers: 0 }, { workers: runs++ % 8 ? 0 : 2, capacity: 1, batchBytes }]) {
        const result = await scratch.run(actors, settings);
        assert.ok(result.complete, result.failures[0]?.text);
        outputs.push(Buffer.from(scratch.read("out.adf")));
      }
      assert.ok(outputs[0].equals(outputs[1]));
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 100 });
});
