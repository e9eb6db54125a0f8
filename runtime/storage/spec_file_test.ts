import assert from "node:assert/strict";
import fc from "fast-check";
import { fuzz } from "../../tests/support/fuzz.ts";
import { lacksShared, sharedPath } from "../../tests/support/shared.ts";
import { decodeSpec, encodeSpec, readSpec, specName, typeFor } from "./spec_file.ts";

const TYPES = ["C", "UC", "S", "US", "I", "UI", "L", "UL", "F", "D"];
const rowsOf = (spec) => Array.from({ length: spec.count }, (_, index) => [...spec.row(index)]);

Deno.test("real spectra have their known sums and peaks, and are written back byte for byte", {
  ignore: lacksShared,
}, () => {
  const known = [
    ["Evb__2000-UI__EventBuilder.spec", 26_142_227, 0, 0, 22_804_924],
    ["Track__2-15-16384-UI__EE.spec", 224_137_705, 0, 486, 63_765],
    ["Track__41-1000-UI__TC.spec", 26_136_918, 23, 399, 114_098],
    ["Track__41-41-UI__Fold.matr", 21_838_248, 1, 1, 11_527_330],
  ];
  for (const [name, sum, row, bin, peak] of known) {
    const path = sharedPath(`data/spectra/${name}`), spec = readSpec(path);
    const all = Float64Array.from(rowsOf(spec).flat());
    assert.deepEqual([all.reduce((a, b) => a + b), spec.row(row)[bin]], [sum, peak]);
    assert.deepEqual(encodeSpec(all, typeFor(all)), Deno.readFileSync(path));
  }
});

Deno.test("every type is read back, also from a short or open-ended file", () => {
  const counts = Float64Array.of(1, 2, 3, 4, 127);
  for (const type of TYPES) {
    for (const shape of [[2, 3], [0, 3], [9, 9, 3]]) {
      const spec = decodeSpec(encodeSpec(counts, type), specName("A", { shape, type }, "b"));
      assert.deepEqual(rowsOf(spec), [[1, 2, 3], [4, 127]]);
    }
  }
  assert.equal(typeFor(Float64Array.of(2 ** 32)), "D");
  assert.throws(() => encodeSpec(Float64Array.of(-1), "UI"), /cannot hold -1/);
});

Deno.test("a file that does not fit its name is refused", () => {
  const refusals = [
    [8, "eu.spec", /must give the shape/],
    [8, "A__2-WT2__b.spec", /WT2 is not supported/],
    [12, "A__2-UI__b.spec", /12 bytes, which does not fit 2 of type UI/],
    [7, "A__2-UI__b.spec", /7 bytes/],
    [0, "A__2-UI__b.spec", /is empty/],
  ];
  for (const [bytes, name, message] of refusals) assert.throws(() => decodeSpec(new Uint8Array(bytes), name), message);
});

Deno.test("fuzz: TkT spectra", () => {
  const shapes = fc.array(fc.oneof(fc.nat(9), fc.nat()), { maxLength: 3 });
  return fuzz(
    fc.tuple(fc.uint8Array({ maxLength: 64 }), shapes, fc.oneof(fc.constantFrom(...TYPES), fc.string())),
    ([bytes, shape, type]) => rowsOf(decodeSpec(bytes, specName("A", { shape, type }, "b"))),
  );
});
