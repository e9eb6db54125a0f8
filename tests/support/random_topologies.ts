import fc from "fast-check";
import { concat, CONF, frame, psaFrame, range } from "./frames.ts";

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

const actor = fc.record({
  kind: fc.nat(KINDS.length - 1),
  picks: fc.array(fc.nat(99), { minLength: 1, maxLength: 3 }),
});

/** Maps of actors that read `RANDOM_INPUTS` and write out.adf. */
export const randomTopologies = fc.array(actor, { minLength: 2, maxLength: 6 }).map(topologyOf);
export const RANDOM_INPUTS = { "a.adf": source(70), "b.adf": source(110) };
