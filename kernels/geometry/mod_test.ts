import assert from "node:assert/strict";
import { near } from "../../tests/support/numbers.ts";
import { lacksShared, sharedPath } from "../../tests/support/shared.ts";
import {
  A180,
  attenuation,
  distanceOutside,
  electrodeAt,
  parsePositionTable,
  SHAPES,
  toLocal,
  toWorld,
} from "./mod.ts";

Deno.test("the built-in array matches the collaboration's position tables", { ignore: lacksShared }, () => {
  for (const [name, count] of [["CrystalPositionLookUpTable", 180], ["CrystalPositionLookUpTable_45", 45]]) {
    const table = parsePositionTable(Deno.readTextFileSync(sharedPath(`data/geometry/${name}`)), name);
    assert.equal(table.length, count);
    table.forEach(({ rotation, translation }, id) => {
      translation.forEach((value, axis) => near(A180[id].translation[axis], value, 1e-3));
      rotation.flat().forEach((value, index) => near(A180[id].rotation.flat()[index], value, 2e-5));
    });
  }
});

Deno.test("crystals face the centre from 235 mm, and toLocal undoes toWorld", () => {
  assert.equal(A180.length, 180);
  for (const placement of A180) {
    near(toLocal(placement, [0, 0, 0])[2], -235, 0.05);
    toLocal(placement, toWorld(placement, [1, 2, 3])).forEach((value, axis) => near(value, axis + 1, 1e-9));
  }
});

Deno.test("the shapes have their volumes, and each sector lies around its corner", () => {
  SHAPES.forEach((shape, index) => {
    let volume = -Math.PI * 5 ** 2 * 77;
    for (let z = 0.5; z < 90; z++) {
      for (let x = -39.5; x < 40; x++) for (let y = -39.5; y < 40; y++) volume += distanceOutside(shape, x, y, z) < 0;
    }
    near(volume / 1000, [379, 385, 381][index], 2);
    for (let k = 0; k < 6; k++) {
      const [x, y] = [30 * Math.cos(k * Math.PI / 3), 30 * Math.sin(k * Math.PI / 3)];
      assert.equal(electrodeAt(shape, x, y, [4, 15, 30, 45, 60, 80][k]), 7 * k);
    }
  });
});

Deno.test("attenuation has germanium's known totals, and no pairs below threshold", () => {
  const total = (keV) => Object.values(attenuation(keV)).reduce((a, b) => a + b) * 10 / 5.323;
  for (const [keV, expected] of [[100, 0.555], [662, 0.0708], [1000, 0.0573]]) near(total(keV) / expected, 1, 0.01);
  assert.equal(attenuation(1020).pair, 0);
});

const TABLE = "7 0 1 2 235\n1 0 -1 0\n2 1 0 0\n3 0 0 1";

Deno.test("a position table reads the same however it was saved", () => {
  const saved = `\uFEFF# array\r\n\r\n${TABLE.replaceAll(" ", "\t").replaceAll("\n", " # note\r\n")}\r\n`;
  assert.deepEqual(parsePositionTable(saved, "t"), parsePositionTable(TABLE, "t"));
  assert.deepEqual(toWorld(parsePositionTable(TABLE, "t")[7], [1, 0, 0]), [1, 3, 235]);
});

Deno.test("a bad position table is refused with its line", () => {
  for (
    const [text, message] of [
      ["", /t: .*no crystal/],
      ["1 2\n".repeat(5e6), /too large for a table/],
      [TABLE.slice(0, -8), /t:1: the file ends before row 3/],
      [TABLE.replace("2 1 0", "2 1,5 0"), /t:3: x is "1,5"/],
      [TABLE.replace("0 0 1", "0 0 -1"), /t:1: .*not a rotation/],
      [`${TABLE}\n${TABLE}`, /t:5: crystal 7 is given twice/],
    ]
  ) assert.throws(() => parsePositionTable(text, "t"), message);
});
