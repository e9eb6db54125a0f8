// The basis commands, and our solver against an independent one.
import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import { psa } from "agaflow";
import { framesOf, runActor } from "agaflow/testing";
import analysis from "../actors/psa/mod.ts";
import { readBasis } from "../kernels/basis/file.ts";
import { npyHeader } from "../kernels/basis/npy.ts";
import { formatCrosstalk, noCrosstalk } from "../kernels/calibration/mod.ts";
import { nominalBasis } from "../runtime/storage/nominal_basis.ts";
import { mean, near } from "./support/numbers.ts";
import { Scratch } from "./support/run.ts";
import { lacksShared, sharedPath } from "./support/shared.ts";

async function assertRefused(scratch, args, message) {
  const before = scratch.list(), { code, stderr } = await scratch.agaflow("basis", ...args.split(" "));
  assert.equal(code, 2);
  assert.match(stderr, message);
  assert.doesNotMatch(stderr, /\n\s+at /);
  assert.deepEqual(scratch.list(), before);
}

Deno.test("basis build gives the nominal basis on any number of cores", async () => {
  using scratch = new Scratch({ "a.npz": "old" });
  await assertRefused(scratch, "build --shape A -o a.npz", /a.npz exists/);
  const { stdout } = await scratch.agaflow(..."basis build --shape a -o a.npz --force --workers 3".split(" "));
  assert.match(stdout, /47,280 points, depleted from 2890 V/);
  assert.ok(scratch.read("a.npz").length < 60e6);
  assert.equal(Buffer.compare(scratch.read("a.npz"), Deno.readFileSync(await nominalBasis("A"))), 0);
});

Deno.test(
  "our basis locates another solver's signals nearly as well as that solver's",
  { ignore: lacksShared },
  async () => {
    const read = (name) => gunzipSync(Deno.readFileSync(sharedPath(`data/psa/ideal.${name}.gz`)));
    const rows = String(read("truth.csv")).trim().split("\n").slice(1).map((line) => line.split(",").map(Number));
    const truth = new Map(rows.map(([timestamp, segment, , ...place]) => [`${timestamp} ${segment}`, place]));
    async function meanError(basis) {
      const { output } = await runActor(analysis, { input: new Uint8Array(read("adf")), options: { basis } });
      const hits = framesOf(output, psa).flatMap((frame) =>
        psa.describe(frame).hits.map((hit) => [hit, truth.get(`${frame.timestamp} ${hit.segment}`)])
      ).filter(([, place]) => place);
      assert.ok(hits.length > 0.99 * truth.size);
      return mean(hits, ([hit, [x, y, z]]) => Math.hypot(hit.x - x, hit.y - y, hit.z - z));
    }
    const ratio = await meanError(await nominalBasis("A")) / await meanError(sharedPath("data/psa/basis.npz"));
    assert.ok(ratio <= 1.25, `the mean error is ${ratio} times the other's`);
  },
);

Deno.test("basis build refuses an undepleted crystal and wrong options", async () => {
  using scratch = new Scratch({ "xdir.cal": "", "xinv.cal": formatCrosstalk(noCrosstalk()) });
  for (
    const [args, message] of [
      ["--shape B --bias 2kV", /not depleted at 2000 V: .* at least \d+ V/],
      ["--shape D", /must be A, B or C/],
      ["--shape A --bias 5000", /needs a unit/],
      ["--shape A --impurity-front 1.2", /followed by \/cm3/],
      ["--shape A --crosstalk xdir.cal", /xdir.cal: the crosstalk file is empty/],
      ["--shape A --crosstalk xinv.cal", /needs the xdir file/],
    ]
  ) await assertRefused(scratch, `build -o b.npz ${args}`, message);
});

const npy = (type, shape, values) => Buffer.concat([npyHeader(type, shape), new Uint8Array(values.buffer)]);

/** Three points whose charge arrives evenly over 100 ns. */
function adlSignals({ core = 0, coreSign = 1 } = {}) {
  const signals = new Float16Array(3 * 121 * 37);
  [20, 3, 35].forEach((segment, point) => {
    for (let sample = 10; sample < 121; sample++) {
      const row = signals.subarray(37 * (121 * point + sample)), charge = Math.min(1, (sample - 10) / 20);
      row[core] = coreSign * charge;
      row[segment + (core === 0)] = charge;
    }
  });
  return signals;
}
const POSITIONS = [-20, 1, 30, 20, 1, 45, 10, -20, 80];

Deno.test("basis import sorts the points, puts the core last and adds the preamplifier", async () => {
  using scratch = new Scratch({
    "s.npy": npy("f2", [3, 121, 37], adlSignals({ coreSign: -1 })),
    "p.npy": npy("f8", [3, 3], Float64Array.from(POSITIONS, (mm) => mm / 1000)),
  });
  await assertRefused(scratch, "import s.npy p.npy -o b.npz", /--position-unit/);
  await scratch.agaflow(..."basis import s.npy p.npy -o b.npz --position-unit m --rise-time 30ns".split(" "));
  const { segment, position, signal, scale, trapping } = readBasis(scratch.read("b.npz"), "b");
  assert.deepEqual([[...segment], [...position.subarray(0, 3)], trapping], [[3, 20, 35], [20, 1, 45], undefined]);
  const ramp = (ns) => ns < 0 ? 0 : (ns - 30 * (1 - Math.exp(-ns / 30))) / 100;
  for (let sample = 0; sample < 56; sample++) {
    const ns = 10 * (sample - 8) + 5, expected = ramp(ns) - ramp(ns - 100);
    for (const channel of [3, 36]) near(signal[56 * channel + sample] * scale, expected, 0.001);
    assert.equal(signal[56 * 4 + sample], 0);
  }
});

Deno.test("basis import refuses files of another layout", async () => {
  const signals = npy("f2", [3, 121, 37], adlSignals());
  using scratch = new Scratch({
    "s.npy": signals,
    "cut.npy": signals.subarray(0, 9000),
    "last.npy": npy("f2", [3, 121, 37], adlSignals({ core: 36 })),
    "nan.npy": npy("f2", [3, 121, 37], adlSignals().with(37 * 161 + 5, NaN)),
    "p.npy": npy("f4", [3, 3], Float32Array.from(POSITIONS)),
    "two.npy": npy("f4", [2, 3], Float32Array.from(POSITIONS.slice(3))),
  });
  for (
    const [args, message] of [
      ["p.npy s.npy -o b.npz", /signals first/],
      ["cut.npy p.npy -o b.npz", /cut.npy has 9000 bytes/],
      ["last.npy p.npy -o b.npz", /the core must come first/],
      ["nan.npy p.npy -o b.npz", /point 1 holds NaN/],
      ["s.npy two.npy -o b.npz", /not floats of shape \(3, 3\)/],
      ["s.npy p.npy -o s.npy --force", /is an input/],
    ]
  ) await assertRefused(scratch, `import ${args}`, message);
});
