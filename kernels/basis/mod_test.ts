import assert from "node:assert/strict";
import { solveFields } from "../../runtime/storage/basis_solver.ts";
import { loadKernel } from "../../runtime/storage/kernels.ts";
import { nominalFields } from "../../runtime/storage/nominal_basis.ts";
import { near } from "../../tests/support/numbers.ts";
import { noCrosstalk } from "../calibration/crosstalk.ts";
import { SHAPES } from "../geometry/shapes.ts";
import { NOMINAL_OPERATION } from "./crystal.ts";
import * as layout from "./layout.ts";
import { depletionVoltage, SIGNAL_KERNEL, SignalSolver } from "./mod.ts";

const { module } = await loadKernel(SIGNAL_KERNEL);
const nominal = Deno.readFileSync(await nominalFields("A")).buffer;

/** One point's segment, trapping terms and traces, in units of the full charge. */
function signalsAt(point, operation = {}, fields = nominal) {
  const solver = new SignalSolver(module, { ...NOMINAL_OPERATION, ...operation }, fields);
  const position = Float32Array.from(point), { signal, trapping, stranded } = solver.compute(position);
  assert.equal(stranded, 0);
  const trace = (channel) =>
    [...signal.subarray(56 * channel, 56 * channel + 56)].map((value) => value / layout.STEPS_PER_CHARGE);
  return { segment: solver.segmentsOf(position)[0], trapping, trace };
}

/** In ns from the start. */
function crossing(trace, level) {
  const after = trace.findIndex((value) => value > level);
  return 10 * (after - (trace[after] - level) / (trace[after] - trace[after - 1]) - 8 + layout.SAMPLE_PHASE);
}

Deno.test("in a plain coaxial crystal, fields and trapping terms are the textbook's", async () => {
  const [inner, outer, curvature] = [5.6, 40, 11.31]; // mm, mm, and V/mm^2 for 1e10 donors per cm^3
  const fields = await solveFields({ ...SHAPES[0], sides: [] }, { front: 1, back: 1 }), span = Math.log(outer / inner);
  const values = new Int16Array(fields);
  for (const radius of [8, 15, 25, 38]) {
    const node = 88 * layout.GRID_PLANE + 40 * layout.GRID_WIDTH + 40 + radius;
    const weight = -values[layout.FIELDS_WEIGHTS / 2 + 40 * node + 36] / layout.STEPS_PER_WEIGHT;
    near(weight, Math.log(outer / radius) / span, 0.005);
    const electric = values.subarray(layout.FIELDS_ELECTRIC / 2 + 8 * node);
    near(electric[0] / layout.STEPS_PER_BIAS_FIELD * radius * span, 1, 0.02);
    const ofCharge = curvature * (radius / 2 - (outer ** 2 - inner ** 2) / (4 * radius * span));
    near(electric[4] / layout.STEPS_PER_CHARGE_FIELD, ofCharge, 5);
  }
  near(depletionVoltage(fields) / (curvature / 4 * (outer ** 2 - inner ** 2 * (1 + 2 * span))), 1, 0.02);

  // Along a <100> axis both carriers fly straight, and the integrals of the core's weighting potential are closed.
  const { trapping } = signalsAt([20 * Math.SQRT1_2, 20 * Math.SQRT1_2, 85], {}, fields);
  near(trapping[0], -(20 * Math.log(20 / inner) - 20 + inner) / span, 0.15);
  near(trapping[1], -(outer - 20 - 20 * Math.log(outer / 20)) / span, 0.15);
});

Deno.test("charge is conserved, and only the collecting segment keeps any", () => {
  for (const [point, expected] of [[[20, 1, 4], 0], [[10, 22, 45], 9], [[-30, -2, 80], 23], [[7, -14, 62], 34]]) {
    const { segment, trace } = signalsAt(point), segments = Array.from({ length: 36 }, (_, index) => trace(index));
    assert.equal(segment, expected);
    trace(36).forEach((core, sample) => near(segments.reduce((sum, own) => sum + own[sample], 0), core, 0.004));
    segments.forEach((own, index) => near(own[55], Number(index === segment), 0.01));
    assert.deepEqual(trace(36).slice(0, 8), Array(8).fill(0));
  }
});

Deno.test("drift is faster along <100>, at a higher bias and in a colder crystal", () => {
  const point = [30, 0, 80],
    arrival = (...given) => crossing(signalsAt(...given).trace(36), 0.9),
    usual = arrival(point);
  assert.ok(arrival([21.2, 21.2, 80]) < usual - 8);
  assert.ok(arrival(point, { bias: 3500 }) > usual + 20);
  assert.ok(arrival(point, { kelvin: 77 }) < usual - 8);
});

Deno.test("the preamplifier delays a signal by its time constant", () => {
  const area = (riseNs) => 10 * signalsAt([15, 2, 45], { riseNs }).trace(36).reduce((a, b) => a + b);
  near(area(1) - area(41), 40, 0.5);
});

Deno.test("crosstalk reaches the segment that sees it, and no other", () => {
  const crosstalk = noCrosstalk();
  crosstalk[36 * 3 + 20] = -0.02;
  const { segment, trace } = signalsAt([25, 2, 45], { crosstalk });
  assert.equal(segment, 3);
  [[20, -0.02], [21, 0], [3, 1], [36, 1]].forEach(([channel, end]) => near(trace(channel)[55], end, 0.002));
});
