import assert from "node:assert/strict";
import { unzipSync, zipSync } from "fflate";
import { lacksShared, sharedPath } from "../../tests/support/shared.ts";
import { readBasis, writeBasis } from "./file.ts";
import { npyHeader } from "./npy.ts";

function small(changes = {}) {
  const segment = Uint8Array.of(0, 7, 35), signal = new Int16Array(3 * 37 * 10);
  segment.forEach((own, point) => signal.fill(1024, (37 * point + own) * 10 + 4, (37 * point + own + 1) * 10));
  const position = Float32Array.of(1, 2, 3, 4, 5, 6, 7, 8, 9), trapping = new Float32Array(12).fill(-2);
  const scalars = { points: 3, samples: 10, scale: 1 / 1024, stepNs: 10, t0Sample: 2 };
  return { ...scalars, position, segment, signal, trapping, ...changes };
}

const npy = (type, shape, values) => new Uint8Array([...npyHeader(type, shape), ...new Uint8Array(values.buffer)]);
const replacing = (arrays) =>
  zipSync(Object.fromEntries(Object.entries({ ...unzipSync(writeBasis(small())), ...arrays }).filter(([, it]) => it)));
const edited = (bytes, from, to) =>
  new Uint8Array(Buffer.from(Buffer.from(bytes).toString("latin1").replace(from, to), "latin1"));

Deno.test("a basis comes back from its file, stored or deflated", () => {
  assert.deepEqual(readBasis(writeBasis(small()), "b"), small());
  assert.deepEqual(readBasis(replacing({}), "b"), small());
  assert.equal(readBasis(replacing({ "trapping.npy": undefined }), "b").trapping, undefined);
});

Deno.test("what NumPy makes of plain numbers and transposed arrays is read alike", () => {
  const transposed = npy("f8", [3, 3], Float64Array.of(1, 4, 7, 2, 5, 8, 3, 6, 9));
  const arrays = {
    "position.npy": edited(transposed, "False", "True "),
    "t0_sample.npy": npy("i8", [], BigInt64Array.of(2n)),
  };
  assert.deepEqual(readBasis(replacing(arrays), "b"), small());
});

Deno.test("the independent solver's basis is read", { ignore: lacksShared }, () => {
  const basis = readBasis(Deno.readFileSync(sharedPath("data/psa/basis.npz")), "b");
  assert.deepEqual([basis.points, basis.samples, basis.stepNs, basis.t0Sample], [49874, 56, 10, 8]);
});

Deno.test("no flipped bit, stored or deflated, gives another basis", () => {
  for (const whole of [writeBasis(small()), replacing({})]) {
    whole.forEach((byte, at) => {
      try {
        assert.deepEqual(readBasis(whole.with(at, byte ^ 1 << at % 8), "b"), small());
      } catch (error) {
        assert.equal(error.name, "InputError", `byte ${at}: ${error.message}`);
      }
    });
  }
});

Deno.test("a wrong file is refused with its fault", () => {
  const position = npy("f4", [3, 3], small().position);
  for (
    const [bytes, message] of [
      [new Uint8Array(), /b is not a signal basis/],
      [position, /basis import/],
      [writeBasis(small()).subarray(0, 2000), /b is cut off or damaged/],
      [edited(writeBasis(small()), "\x00\x04\x00\x04", "\x01\x04\x00\x04"), /signal.npy does not match its checksum/],
      [replacing({ "scale.npy": undefined }), /no array "scale"/],
      [replacing({ "position.npy": npy("f4", [9], small().position) }), /"position" has shape \(9,\), not \(3, 3\)/],
      [replacing({ "position.npy": edited(position, "<f4", ">f4") }), /little-endian/],
      [replacing({ "position.npy": position.subarray(0, 140) }), /has 140 bytes, but its shape/],
      [replacing({ "signal.npy": npy("f2", [3, 37, 10], small().signal) }), /"signal" is float16, not int16/],
      [writeBasis(small({ position: small().position.with(4, NaN) })), /position of point 1 holds NaN/],
      [writeBasis(small({ segment: Uint8Array.of(7, 0, 35) })), /sorted by segment, but point 1/],
      [writeBasis(small({ segment: Uint8Array.of(1, 8, 36) })), /segments run from 0 to 35/],
      [writeBasis(small({ scale: 1 })), /not near 1/],
      [writeBasis(small({ t0Sample: 10 })), /outside the 10 samples/],
    ]
  ) assert.throws(() => readBasis(bytes, "b"), { name: "InputError", message });
});
