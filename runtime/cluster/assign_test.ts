import assert from "node:assert/strict";
import { psaFrame } from "../../tests/support/frames.ts";
import { Scratch } from "../../tests/support/run.ts";
import { place } from "../engine/placement.ts";
import { assign } from "./assign.ts";

const each = "00A..01C";
const ARRAY = {
  boards: { use: "simulator", each, crystals: "${each}" },
  preprocess: { use: "preprocess", each, from: "boards", calibration: "simulated" },
  psa: { use: "psa", each, from: "preprocess", basis: "nominal" },
  build: { use: "event-builder", from: "psa" },
  track: { use: "tracking", from: "build" },
  save: { use: "adf-writer", from: "track", file: "out.adf" },
};

/** By actor, the hosts of its `each` in a row: 0 is the run's own. */
async function layOut(actors, sets = [], canRun = () => true) {
  using scratch = new Scratch({ "in.adf": psaFrame(0) });
  const { nodes } = await scratch.plan(actors, sets);
  const agents = [{ name: "a", workers: 4, canRun }, { name: "b", workers: 2, canRun }];
  const layout = assign(nodes, [{ name: "here", workers: 1, canRun: () => true }, ...agents]), hosts = {};
  nodes.forEach(({ group }, node) => (hosts[group] ??= []).push(layout.machines[node].join("+")));
  const replaceable = new Set(
    place(nodes, layout, 4).stages.flatMap((stage) => stage.replaceable ? stage.machine : []),
  );
  return { ...Object.fromEntries(Object.entries(hosts).map(([group, all]) => [group, all.join(" ")])), replaceable };
}

Deno.test("chains stay whole, and go to the agents by their workers", async () => {
  const chains = "1 1 2 1 1 2";
  assert.deepEqual(await layOut(ARRAY), {
    ...{ boards: chains, preprocess: chains, psa: chains, build: "0", track: "1+2", save: "0" },
    replaceable: new Set(),
  });
});

Deno.test("a list of hosts takes an each in blocks, and a pin holds for its chain", async () => {
  const { boards, psa, build } = await layOut(ARRAY, ["preprocess.host=[b, a]", "build.host=b"]);
  assert.deepEqual([boards, psa, build], ["2 2 2 1 1 1", "2 2 2 1 1 1", "2"]);
  await assert.rejects(layOut(ARRAY, ["build.host=[a, b]"]), /build can run on only one host/);
});

Deno.test("agents that cannot run the sources hold no state", async () => {
  const { boards, psa, replaceable } = await layOut(ARRAY, [], ({ use }) => use !== "simulator");
  assert.deepEqual([boards, psa, replaceable], ["0 0 0 0 0 0", "1 1 2 1 1 2", new Set([1, 2])]);
});

Deno.test("a crystal's recorder stays with its source", async () => {
  const recorded = { ...ARRAY, record: { use: "recorder", each, from: "boards" } };
  assert.equal((await layOut(recorded)).record, "1 1 2 1 1 2");
  assert.equal((await layOut(recorded, [], ({ use }) => use !== "simulator")).record, "0 0 0 0 0 0");
});

Deno.test("shards are spread with their tracking, and hits are sliced where they are made", async () => {
  const hosts = await layOut(ARRAY, ["build.shards=3"]);
  assert.deepEqual([hosts["psa>build"], hosts.build, hosts.track], [hosts.psa, "1 1 2", "1 1 2"]);
});

Deno.test("one stream of traces is dealt to all agents, unless it begins on one", async () => {
  const single = Object.fromEntries(
    Object.entries(ARRAY).map(([name, { each: _, crystals: __, ...keys }]) => [name, keys]),
  );
  assert.equal((await layOut(single)).psa, "1+2");
  const { psa, track } = await layOut(single, ["boards.host=b"]);
  assert.deepEqual([psa, track], ["2", "1+2"]);
});
