import assert from "node:assert/strict";
import fc from "fast-check";
import {
  Catalogue,
  ccrystal,
  checkedLength,
  crystal,
  crystalId,
  crystalName,
  FrameError,
  gammas,
  psa,
  recoil,
  TimeHeap,
} from "agaflow";
import { framesOf, makeFrames } from "agaflow/testing";
import { composite, concat, EVENT, frame, psaFrame, RANC0, range } from "../../tests/support/frames.ts";

const catalogue = new Catalogue();
const f32 = fc.float({ noNaN: true, min: -1e6, max: 1e6 }),
  u16 = fc.nat(65535),
  i16 = fc.integer({ min: -32768, max: 32767 });
const record = (fields) => fc.record(fields, { noNullPrototype: true });
const key = record({ timestamp: fc.maxSafeNat(), eventNumber: fc.nat(2 ** 32 - 1) });
const check = (bytes) => (checkedLength(new DataView(bytes.buffer), 0), catalogue.check(new DataView(bytes.buffer), 0));

function roundTrip(type, payload, write) {
  fc.assert(
    fc.property(key, payload, (key, payload) => {
      const bytes = makeFrames((out) => Object.assign(write(out, payload), key)), [view] = framesOf(bytes, type);
      check(bytes);
      assert.deepEqual([view.timestamp, view.exactTimestamp, view.eventNumber], [
        key.timestamp,
        BigInt(key.timestamp),
        key.eventNumber,
      ]);
      assert.deepEqual(catalogue.describe(view), payload);
    }),
    { seed: 1, numRuns: 60 },
  );
}

Deno.test("data:psa survives a round trip", () => {
  const hit = record({
    status: u16,
    segment: i16,
    crystal: i16,
    x: f32,
    y: f32,
    z: f32,
    energy: f32,
    time: f32,
    trapping: fc.tuple(f32, f32, f32, f32),
  });
  const head = {
    crystal: u16,
    crystalStatus: u16,
    coreEnergy: f32,
    lowGainCoreEnergy: f32,
    coreTime: f32,
    lowGainCoreTime: f32,
    psaStatus: fc.nat(255),
  };
  roundTrip(psa, record({ ...head, hits: fc.array(hit) }), (out, { hits, ...head }) => {
    const view = Object.assign(out.create(psa, hits.length), head);
    hits.forEach(({ trapping, ...fields }, index) => {
      Object.assign(view.hit(index), fields);
      trapping.forEach((value, term) => view.hit(index).setTrapping(term, value));
    });
    return view;
  });
});

Deno.test("data:gammas survives a round trip", () => {
  const point = record({ x: f32, y: f32, z: f32, energy: f32 });
  const gamma = record({
    energy: f32,
    correctedEnergy: f32,
    score: f32,
    time: f32,
    hitCount: u16,
    kind: u16,
    crystal: u16,
    segment: u16,
    first: point,
    second: point,
  });
  roundTrip(gammas, record({ gammas: fc.array(gamma) }), (out, payload) => {
    const view = out.create(gammas, payload.gammas.length);
    payload.gammas.forEach(({ first, second, ...fields }, index) => {
      const gamma = Object.assign(view.gamma(index), fields);
      Object.assign(gamma.first, first), Object.assign(gamma.second, second);
    });
    return view;
  });
});

for (const type of [crystal, ccrystal]) {
  Deno.test(`${type.name} survives a round trip`, () => {
    const exactly = (item, length) => fc.array(item, { minLength: length, maxLength: length });
    const payload = fc.nat(9).chain((length) => {
      const channel = { status: u16, energy: f32, samples: exactly(i16, length) };
      return record({
        crystal: u16,
        crystalStatus: u16,
        segments: exactly(record(channel), 36),
        cores: exactly(record({ ...channel, time: f32 }), 2),
      });
    });
    roundTrip(type, payload, (out, { segments, cores, ...head }) => {
      const view = Object.assign(out.create(type, cores[0].samples.length), head);
      [...segments, ...cores].forEach(({ samples, ...fields }, index) => {
        const channel = Object.assign(index < 36 ? view.segment(index) : view.core(index - 36), fields);
        samples.forEach((value, at) => channel.setSample(at, value));
      });
      return view;
    });
  });
}

Deno.test("the layouts have the documented sizes and offsets", () => {
  assert.deepEqual([crystal.length(100), psa.length(1), psa.length(2), gammas.length(2)], [8088, 86, 128, 136]);
  const ours = makeFrames((out) => {
    const view = Object.assign(out.create(psa, 1), { timestamp: 2 ** 47 + 5, crystal: 17, coreEnergy: 4.5 });
    Object.assign(view.hit(0), { segment: 35, crystal: 17, x: 1, y: 2, z: 3, energy: 4.5 });
  });
  assert.deepEqual(ours, psaFrame(2 ** 47 + 5, 17, [[35, 1, 2, 3, 4.5]]));
});

Deno.test("damage is named", () => {
  const edited = (bytes, edit) => (edit(Buffer.from(bytes.buffer)), bytes);
  const traces = () => makeFrames((out) => out.create(ccrystal, 4));
  const cases = [
    [edited(psaFrame(1), (b) => b.writeUInt32LE(0, 0)), /length is 0 bytes/],
    [edited(psaFrame(1), (b) => b.writeUInt32LE(0xfffffff0, 0)), /over the limit/],
    [edited(psaFrame(1), (b) => b.subarray(0, 20).swap32()), /big-endian/],
    [edited(frame(RANC0, 1, new Uint8Array(236)), (b) => b.subarray(0, 20).swap32()), /big-endian/],
    [edited(psaFrame(1), (b) => b.writeUInt16LE(2, 42)), /86 bytes, but its hit count of 2 needs 128/],
    [psaFrame(1, 0, [[0, 1, 2, 3, NaN]]), /energy is NaN/],
    [psaFrame(1, 0, [[0, 1, Infinity, 3, 5]]), /position of hit 0/],
    [edited(traces(), (b) => b.writeFloatLE(NaN, 24 + 20 * 3 + 4)), /energy of segment 3 is NaN/],
    [edited(traces(), (b) => b.writeUInt16LE(9, 24 + 20 + 2)), /segment 1 has index 9.*reconstructed/],
    [makeFrames((out) => out.create(recoil).setVelocity(0.8, 0.8, 0)), /times that of light/],
    [composite(EVENT, 1, [psaFrame(1).subarray(0, 50)]), /past the end of the event:data/],
    [range(17).reduce((inner) => composite(EVENT, 1, [inner]), psaFrame(1)), /nest deeper/],
  ];
  for (const [bytes, message] of cases) assert.throws(() => check(bytes), message);
});

Deno.test("random damage is refused or harmless, never a crash", () => {
  const sound = composite(EVENT, 1, [
    psaFrame(1),
    composite(EVENT, 1, [makeFrames((out) => (out.create(gammas, 1), out.create(ccrystal, 0), out.create(recoil)))]),
  ]);
  const edits = fc.array(fc.tuple(fc.integer({ min: 4, max: 260 }), fc.nat(255)), { minLength: 1 });
  fc.assert(
    fc.property(edits, (edits) => {
      const bytes = concat([sound]);
      for (const [at, value] of edits) bytes[at] = value;
      try {
        check(bytes);
      } catch (error) {
        assert.ok(error instanceof FrameError, error);
      }
    }),
    { seed: 2, numRuns: 3000 },
  );
});

Deno.test("crystals are named by cluster and shape", () => {
  assert.deepEqual([0, 1, 44, 179].map(crystalName), ["00A", "00B", "14C", "59C"]);
  assert.deepEqual(["14c", "60A", "1A"].map(crystalId), [44, undefined, undefined]);
});

Deno.test("the heap gives pairs in order", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(20), { maxLength: 200, size: "max" }), (times) => {
      const heap = new TimeHeap(), popped = [];
      times.forEach((time, rank) => heap.push(time, rank));
      for (; heap.size > 0; heap.pop()) popped.push([heap.time, heap.rank]);
      assert.deepEqual(popped, times.map((time, rank) => [time, rank]).sort((a, b) => a[0] - b[0]));
    }),
    { seed: 3 },
  );
});
