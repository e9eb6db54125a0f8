import assert from "node:assert/strict";
import { gammas, truth } from "agaflow";
import { makeFrames, runActor } from "agaflow/testing";
import { composite, concat, EVENT, frame, psaFrame } from "../../tests/support/frames.ts";
import { Scratch } from "../../tests/support/run.ts";
import report from "./mod.ts";

/** Two gamma rays of 1000 keV; the first leaves 600 and 400 keV in segment 2 of crystal 1, at x = 10 and 20 mm. */
function truthFrame() {
  const payload = Buffer.alloc(8 + 2 * 20 + 2 * 24);
  payload.writeUInt16LE(2, 0), payload.writeUInt16LE(2, 2);
  for (const at of [20, 24, 40, 44]) payload.writeFloatLE(1000, at);
  [[10, 600], [20, 400]].forEach(([x, energy], order) => {
    const at = 48 + 24 * order;
    payload.writeFloatLE(x, at), payload.writeFloatLE(energy, at + 12);
    payload.writeUInt16LE(order, at + 18), payload.writeUInt16LE(1, at + 20), payload.writeUInt16LE(2, at + 22);
  });
  return frame(truth.id, 1, payload);
}

const figuresOf = (page) => JSON.parse(/id="figures"[^>]*>(.*?)<\/script>/.exec(page)[1]);

Deno.test("the spectra end past nearly all counts, or where asked, and the page counts the rest", async () => {
  using scratch = new Scratch();
  const tracked = makeFrames((out) => {
    const view = out.create(gammas, 200);
    for (let index = 0; index < 200; index++) view.gamma(index).correctedEnergy = index === 0 ? 15_000 : 6130;
  });
  for (const [options, end, beyond] of [[{}, 7000, 1], [{ max_energy: "2 MeV" }, 2000, 200]]) {
    await runActor(report, {
      input: composite(EVENT, 1, [tracked]),
      options: { file: scratch.path("r.html"), ...options },
    });
    const page = scratch.text("r.html"), { x, outside, counts } = figuresOf(page).spectra.tracked;
    assert.deepEqual([x.to, outside, counts.length], [end, beyond, 4 * end]);
    assert.ok(page.includes(`${beyond} tracked gamma rays lie beyond`));
  }
});

Deno.test("efficiency, P/T and position error follow their definitions", async () => {
  using scratch = new Scratch();
  const tracked = (...energies) =>
    makeFrames((out) => {
      const view = out.create(gammas, energies.length);
      energies.forEach((energy, index) => Object.assign(view.gamma(index), { energy, crystal: 1, segment: 2 }));
    });
  const event = (...energies) =>
    composite(EVENT, 1, [truthFrame(), psaFrame(1, 1, [[2, 14, 3, 4, 1000]]), tracked(...energies)]);
  await runActor(report, {
    input: concat([event(1004, 1001), event(1006)]),
    options: { file: scratch.path("r.html") },
  });
  const { emitted, efficiency, peakToTotal, meanError } = figuresOf(scratch.text("r.html")).truth;
  assert.deepEqual([emitted, efficiency, peakToTotal, meanError], [4, 1 / 4, 1 / 3, 5]);
});
