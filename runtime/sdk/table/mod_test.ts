import assert from "node:assert/strict";
import { A180, toWorld } from "../../../kernels/geometry/mod.ts";
import { composite, CONF, EVENT, EVENT_PSA, frame, PSA, psaFrame, RANC0 } from "../../../tests/support/frames.ts";
import { Batch, Catalogue, ccrystal, defineRecord, gammas, psa } from "../../adf/mod.ts";
import { EventTable } from "./mod.ts";
import { framesOf, makeFrames } from "../testing.ts";

function batchOf(...frames) {
  const batch = new Batch(new Uint8Array(Buffer.concat(frames)).buffer);
  while (batch.length < batch.bytes.length) batch.commit(0, 0);
  return batch;
}

function rowsOf(table, name) {
  const column = table.column(name), values = [...column.values()], offsets = column.group?.offsets();
  return offsets
    ? Array.from({ length: table.rows }, (_, row) => values.slice(offsets[row], offsets[row + 1]))
    : values;
}

function crystalFrame(timestamp, id, coreEnergy, hits = [[0, 1, 2, 3, coreEnergy]]) {
  const bytes = psaFrame(timestamp, id, hits);
  framesOf(bytes, psa)[0].coreEnergy = coreEnergy;
  return bytes;
}

Deno.test("events become rows, with exact timestamps and payloads, batch after batch", () => {
  const table = new EventTable(new Catalogue(), { types: [RANC0, gammas.id, PSA, EVENT] });
  const late = frame(RANC0, 0, Uint8Array.of(9));
  new DataView(late.buffer).setBigUint64(12, 2n ** 63n + 1n, true);
  table.load(batchOf(
    composite(EVENT, 5, [
      composite(EVENT_PSA, 5, [
        psaFrame(5, 3, [[1, 0, 0, 0, 10], [2, 0, 0, 0, 20]]),
        psaFrame(6, 4, [[7, 0, 0, 0, 30]]),
      ]),
      frame(RANC0, 7, Uint8Array.of(1, 2, 3), 258),
      frame(RANC0, 8, Uint8Array.of(4)),
      frame(RANC0 + 1, 8),
    ]),
    frame(CONF, 0),
    late,
  ));
  assert.deepEqual(rowsOf(table, "event.timestamp"), [5n, 2n ** 63n + 1n]);
  assert.deepEqual(rowsOf(table, "event.fold"), [2, 0]);
  assert.deepEqual(rowsOf(table, "crystal.timestamp"), [[5n, 6n], []]);
  assert.deepEqual(rowsOf(table, "hit.energy"), [[10, 20, 30], []]);
  assert.deepEqual(rowsOf(table, "hit.crystal"), [[3, 3, 4], []]);
  assert.deepEqual(rowsOf(table, "gamma.energy"), [[], []]);
  assert.deepEqual(rowsOf(table, "ranc0.bytes"), [[1, 2, 3, 4], [9]]);
  assert.deepEqual(rowsOf(table, "ranc0.length"), [[3, 1], [1]]);
  assert.deepEqual(rowsOf(table, "ranc0.number"), [[258, 0], [0]]);
  assert.deepEqual([...table.unlisted], [RANC0 + 1]);

  table.load(batchOf(late, psaFrame(9, 1, [[35, 0, 0, 0, 1]]), late), (offset) => offset > 0);
  assert.deepEqual(rowsOf(table, "hit.segment"), [[35], []]);
  assert.deepEqual(rowsOf(table, "ranc0.bytes"), [[], [9]]);
  assert.throws(() => table.column("hit.enrgy"), /hit\.energy/);
});

Deno.test("a plugin's record keeps its types, and traces keep their samples", () => {
  const tof = defineRecord({
    ...{ name: "data:tof", id: 0xfa7b0101, version: "1.0" },
    fields: { time: { type: "f64" } },
    parts: { wire: { type: "u8" }, charge: { type: "i32" } },
  });
  const table = new EventTable(new Catalogue([tof]), { types: [tof.id, ccrystal.id, PSA], traces: true });
  table.load(batchOf(makeFrames((out) => {
    const made = out.create(tof, 2);
    made.time = 0.1, made.part(1).wire = 200, made.part(1).charge = -70000;
    const traces = out.create(ccrystal, 3);
    traces.segment(1).setSample(2, -5), traces.core(1).setSample(0, 7), traces.core(0).energy = 662;
  })));
  assert.deepEqual(rowsOf(table, "tof.time"), [[0.1], []]);
  assert.deepEqual(rowsOf(table, "tof.part_count"), [[2], []]);
  assert.deepEqual(rowsOf(table, "tof.wire"), [[0, 200], []]);
  assert.deepEqual(rowsOf(table, "tof.charge"), [[0, -70000], []]);
  assert.deepEqual(rowsOf(table, "ccrystal.core.energy"), [[], [662]]);
  const [, samples] = rowsOf(table, "ccrystal.trace.samples");
  assert.deepEqual([samples.length, samples[5], samples[111]], [114, -5, 7]);
});

Deno.test("add-back joins crystals that touch, also through a third, under the one with most energy", () => {
  const apart = (a, b) => Math.hypot(...A180[a].translation.map((value, axis) => value - A180[b].translation[axis]));
  const beyond = A180.findIndex((_, id) => id > 2 && apart(id, 1) < 75 && apart(id, 0) > 100);
  const table = new EventTable(new Catalogue(), { types: [PSA], geometry: A180 });
  table.load(batchOf(
    composite(EVENT_PSA, 1, [
      crystalFrame(1, 0, 100),
      crystalFrame(2, 170, 50, []),
      crystalFrame(3, beyond, 400, [[0, 1, 1, 1, 100], [1, 5, 6, 7, 300]]),
      crystalFrame(4, 1, 200),
    ]),
    composite(EVENT_PSA, 9, [crystalFrame(9, 0, 100), crystalFrame(9, beyond, 400)]),
  ));
  assert.deepEqual(rowsOf(table, "addback.energy"), [[700, 50], [100, 400]]);
  assert.deepEqual(rowsOf(table, "addback.crystal"), [[beyond, 170], [0, beyond]]);
  assert.deepEqual(rowsOf(table, "addback.size"), [[3, 1], [1, 1]]);
  assert.deepEqual(rowsOf(table, "addback.timestamp")[0], [3n, 2n]);
  const world = toWorld(A180[beyond], [5, 6, 7]);
  assert.deepEqual(rowsOf(table, "addback.y")[0], [world[1], A180[170].translation[1]].map(Math.fround));
  assert.equal(rowsOf(table, "hit.world_z")[0][2], Math.fround(world[2]));

  table.load(batchOf(crystalFrame(1, 500, 100)));
  assert.throws(() => table.column("addback.energy").values(), /crystal 500 is missing from the geometry/);
});
