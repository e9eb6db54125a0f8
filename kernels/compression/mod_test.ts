import assert from "node:assert/strict";
import { crc32, zstdCompressSync } from "node:zlib";
import { Batch, BatchPool, Catalogue, FrameError } from "agaflow";
import { runActor } from "agaflow/testing";
import fc from "fast-check";
import simulator from "../../actors/simulator/mod.ts";
import { traceCodec } from "../../runtime/storage/compression.ts";
import { composite, concat, CONF, EVENT, frame, parse, psaFrame, range } from "../../tests/support/frames.ts";
import { damagedBytes, fuzz, fuzzing } from "../../tests/support/fuzz.ts";
import { assertSame } from "../../tests/support/recording.ts";
import { CCRYSTAL, CRYSTAL, noisyTraces, tracesFrame } from "../../tests/support/traces.ts";
import { MOST_SAMPLES } from "./layout.ts";

const codec = await traceCodec(), pool = new BatchPool(50_000);

function batchOf(bytes) {
  const batch = new Batch(Uint8Array.from(bytes).buffer);
  while (batch.length < bytes.length) batch.commit(3, 1000 + batch.length);
  return batch;
}
const compress = (bytes) => codec.compress(batchOf(bytes), pool).frames;
const expand = (bytes, catalogue) => codec.expand(batchOf(bytes), pool, catalogue).frames;

/** Gives changed bytes a right length and checksum, so that they reach the kernel. */
function sealed(bytes) {
  const buffer = Buffer.from(bytes);
  buffer.writeUInt32LE(buffer.length, 0);
  buffer.writeUInt32LE(0xfa7a0101, 4);
  buffer.writeUInt32LE(crc32(buffer.subarray(0, -4)), buffer.length - 4);
  return buffer;
}

/** Bit by bit, from docs/formats.md alone. */
function samplesByTheBook(bytes) {
  const buffer = Buffer.from(bytes), bit = (start, index) => buffer[start + (index >> 3)] >> (index & 7) & 1;
  const samples = buffer.readUInt16LE(26), blocks = Math.ceil(38 * (samples - 1) / 16), start = 264 + 76 * buffer[25];
  const widths = range(blocks).map((block) => buffer[start + (block >> 1)] >> 4 * (block % 2) & 15), numbers = [];
  let planes = start + Math.ceil(blocks / 2), place = 0;
  const stream = widths.reduce((end, width) => end + 2 * width, planes);
  for (const width of widths) {
    for (const lane of range(16)) {
      let quotient = 0;
      while (bit(stream, place++) === 0) quotient++;
      numbers.push(range(width).reduce((sum, k) => sum + (bit(planes + 2 * k, lane) << k), quotient << width));
    }
    planes += 2 * width;
  }
  assert.equal(stream + Math.ceil(place / 8) + 4, buffer.length);
  assert.equal(buffer.readUInt32LE(buffer.length - 4), crc32(buffer.subarray(0, -4)));
  const steps = numbers.map((number) => number % 2 ? -(number + 1) / 2 : number / 2).values();
  return range(38).map((channel) => {
    let level = buffer.readInt16LE(188 + 2 * channel);
    return range(samples).map((sample) => sample === 0 ? level : level = level + steps.next().value << 16 >> 16);
  });
}

Deno.test("simulated traces shrink to less than half, and below zstd -3", async () => {
  for (const detector of [{}, { noise: 4, noise_correlation: 0 }, { noise: 20 }]) {
    const { output } = await runActor(simulator, { options: { crystals: "0-2", decays: 3000, detector } });
    const small = compress(output);
    assert.ok(output.length > 500_000 && 2 * small.length < output.length, `${output.length / small.length}`);
    assert.ok(small.length < zstdCompressSync(output).length);
    assertSame(expand(small, new Catalogue()), output);
  }
});

const anyTraces = fc.record({
  id: fc.constantFrom(CRYSTAL, CCRYSTAL),
  samples: fc.oneof(fc.nat(40), fc.constant(100)),
  level: fc.nat(65535),
  // Each channel has noise of so many bits, and may have spikes to the ends of the range.
  bits: fc.array(fc.nat(16), { minLength: 1, maxLength: 5 }),
  spikes: fc.boolean(),
  noise: fc.uint16Array({ minLength: 97, maxLength: 97 }),
  head: fc.oneof(fc.constant(new Uint8Array(1)), fc.uint8Array({ minLength: 7, maxLength: 13 })),
}).map(({ id, samples, level, bits, spikes, noise, head }) => {
  const traces = range(38).map((channel) =>
    range(samples).map((sample) => {
      const random = noise[(channel * 31 + sample) % 97];
      const spike = spikes && random % 11 === 0;
      return (spike ? 32767 + random % 2 : level + random % 2 ** bits[channel % bits.length]) << 16 >> 16;
    })
  );
  return { traces, bytes: tracesFrame({ id, traces, headByte: (at) => head[at % head.length] }) };
});

Deno.test("any samples, statuses, energies and keys come back exactly, and the code is as documented", () => {
  let compressed = 0;
  fc.assert(
    fc.property(anyTraces, ({ traces, bytes }) => {
      const small = compress(bytes);
      assertSame(expand(small), bytes);
      if (small.length === bytes.length) return assertSame(small, bytes);
      assert.ok(small.length < bytes.length);
      assert.deepEqual(samplesByTheBook(small), traces);
      compressed++;
    }),
    fuzzing(200),
  );
  assert.ok(compressed > 100);
});

Deno.test("so does a frame with any other layout", () => {
  const good = noisyTraces(5, 12);
  fc.assert(
    fc.property(damagedBytes(good.subarray(20)), (payload) => {
      const bytes = frame(CRYSTAL, 2n ** 64n - 1n, payload);
      assertSame(expand(compress(bytes)), bytes);
    }),
    fuzzing(),
  );
});

Deno.test("the longest traces are compressed, and longer ones and white noise are copied", () => {
  const white = (samples) => range(38).map(() => [...crypto.getRandomValues(new Int16Array(samples))]);
  const longest = noisyTraces(1, MOST_SAMPLES);
  assert.ok(compress(longest).length < longest.length / 2);
  assertSame(expand(compress(longest)), longest);
  for (const bytes of [noisyTraces(1, MOST_SAMPLES + 1), tracesFrame({ traces: white(MOST_SAMPLES) })]) {
    assertSame(compress(bytes), bytes);
  }
});

Deno.test("a batch keeps its other frames, its events and its origins", () => {
  const event = composite(EVENT, 9, [psaFrame(9), composite(0xca010101, 9, [noisyTraces(9), noisyTraces(10)])]);
  const frames = [frame(CONF, 0), ...range(30).map((i) => noisyTraces(i)), event, composite(EVENT, 11, [])];
  const batch = batchOf(concat(frames)), small = codec.compress(batch, pool), again = codec.expand(small, pool);
  assert.deepEqual(parse(small.frames).at(-2).children[1].children.map(({ id }) => id), [0xfa7a0101, 0xfa7a0101]);
  assertSame(compress(small.frames), small.frames, "compressing twice changes nothing");
  assertSame(again.frames, concat(frames));
  const origins = (some) => range(some.count).map((frame) => [some.source(frame), some.position(frame)]);
  assert.deepEqual(origins(again), origins(batch));
  assert.equal(codec.expand(codec.compress(pool.take(), pool), pool).count, 0);
});

Deno.test("every flipped bit after the id is found", () => {
  const first = psaFrame(1), small = compress(noisyTraces(7, 10));
  for (let bit = 64; bit < 8 * small.length; bit++) {
    const bytes = small.with(bit >> 3, small[bit >> 3] ^ 1 << bit % 8);
    assert.throws(
      () => expand(concat([first, bytes])),
      (error) => error instanceof FrameError && error.offset === first.length && /checksum/.test(error.message),
    );
  }
});

Deno.test("a later coding, and traces that a plain frame could not hold, are refused", () => {
  const small = compress(noisyTraces(7));
  assert.throws(() => expand(sealed(small.with(24, 2))), /coding 2, and this agaflow reads 1: update it/);
  const notANumber = sealed(small.with(38, 0xff).with(39, 0xff));
  assert.throws(() => expand(notANumber, new Catalogue()), /bad data:crystal frame: the energy of segment 0 is NaN/);
  assert.throws(() => expand(sealed(small.subarray(0, 100))), /damaged/);
});

Deno.test("fuzz: any bytes with a right checksum give traces or a clear error, and harm nothing", async () => {
  const plain = noisyTraces(3, 24), good = compress(plain);
  const madeUp = fc.tuple(fc.oneof(fc.nat(40), fc.nat(65535)), fc.nat(2), fc.nat(255), fc.nat(1_300_000 >> 4))
    .map(([samples, statuses, filler, size]) => {
      const bytes = Buffer.alloc(28 + size % (40 + 76 * samples) * (samples > 999 ? 16 : 1), filler);
      bytes.set([1, statuses, samples & 255, samples >> 8], 24);
      return bytes;
    });
  await fuzz(fc.oneof(damagedBytes(good), madeUp), (bytes) => {
    const output = expand(sealed(bytes));
    assert.equal(output.length, 488 + 76 * Buffer.from(bytes).readUInt16LE(26));
  }, 1500);
  assertSame(expand(good), plain);
  assertSame(compress(plain), good);
});
