import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { REAL_CONF, realCrystals } from "../../tests/support/calibration.ts";
import { times } from "../../tests/support/numbers.ts";
import { lacksShared } from "../../tests/support/shared.ts";
import * as files from "./mod.ts";

const FORMATS = {
  "PreprocessingFilterPSA.conf": [files.parseChannelTable, files.formatChannelTable],
  "Trapping.cal": [files.parseTrapping, files.formatTrapping],
  "RecalEnergy2.cal": [files.parseRecalibration, files.formatRecalibration],
  "xinv_1325-1340.cal": [files.parseCrosstalk, files.formatCrosstalk],
  "xdir_1325-1340.cal": [files.parseCrosstalk, files.formatCrosstalk],
};

Deno.test(
  "the files of 39 real crystals are read, and written back with the same values",
  { ignore: lacksShared },
  () => {
    const crystals = realCrystals(), refused = [];
    assert.equal(crystals.length, 39);
    for (const crystal of crystals) {
      const read = {};
      for (const [name, [parse, format]] of Object.entries(FORMATS)) {
        if (!existsSync(`${REAL_CONF}/${crystal}/${name}`)) continue;
        try {
          read[name] = parse(Deno.readTextFileSync(`${REAL_CONF}/${crystal}/${name}`), `${crystal}/${name}`);
        } catch (error) {
          refused.push(/^(.{8}).*(empty|singular)/.exec(error.message)?.slice(1).join(" ") ?? error.message);
          continue;
        }
        assert.deepEqual(parse(format(read[name]), name), read[name]);
      }
      if (!read["xdir_1325-1340.cal"]) continue;
      files.invertCrosstalk(read["xdir_1325-1340.cal"], crystal)
        .forEach((value, element) => assert.ok(Math.abs(value - read["xinv_1325-1340.cal"][element]) < 1e-6));
    }
    const empty = ["08C", "13A", "13B", "13C"].flatMap((crystal) => [`${crystal}/xinv empty`, `${crystal}/xdir empty`]);
    assert.deepEqual(refused, ["01B/xinv singular", "01B/xdir singular", "04C/xdir singular", ...empty]);
  },
);

const gains = { segment: 0.999, core: 1 };
const SAMPLES = {
  "PreprocessingFilterPSA.conf": {
    channels: times(38, (i) => ({ decayNs: 46500, riseTime: 250, gain: 0.75, threshold: 15, shiftNs: i - 9.5 })),
    tntf: -1,
  },
  "Trapping.cal": times(36, (i) => ({ before: gains, electronPath: Infinity, holePath: 50 + i, after: gains })),
  "RecalEnergy2.cal": times(36, (i) => ({ offset: i / 8, gain: 1.001 })),
  "xinv_1325-1340.cal": files.noCrosstalk().with(1, 0.002),
};

Deno.test("a file reads the same however it was saved, and a damaged one is refused with its line", () => {
  for (const [name, value] of Object.entries(SAMPLES)) {
    const [parse, format] = FORMATS[name], lines = format(value).trimEnd().split("\n");
    const saved = `\uFEFF# note\r\n\r\n${lines.toReversed().join("\r\n").replace(/ +/g, "\t").toUpperCase()}`;
    assert.deepEqual(parse(saved, name), value);
    const withLine = (text) => () => parse(lines.with(2, text).join("\n"), "f");
    assert.throws(withLine(lines[2].replace(".", ",")), /f:3: .*not a usable number/);
    assert.throws(withLine(lines[1]), /f:3: .*given twice/);
    assert.throws(withLine(`${lines[2]} 1`), /f:3: expected \d fields/);
    assert.throws(withLine(""), /f: .*(missing|no line for segment 2)/);
  }
});

Deno.test("crosstalk lines give the segment that sees first", () => {
  assert.match(files.formatCrosstalk(files.noCrosstalk().with(36 * 2 + 5, 0.25)), /^ +5 +2 +0\.250*$/m);
});
