import assert from "node:assert/strict";
import { seededRandom } from "../../../kernels/common/random.ts";
import { Spectrum } from "../../sdk/spectrum.ts";
import { fitPeak } from "./fit.ts";

const AXIS = { quantity: "", unit: "keV", from: 1200, to: 1500, bins: 300 };

/** A Poisson number of counts in a Gaussian, and another in a background that falls to nothing at the axis's end. */
function sample(random, { centre, fwhm, counts }, background) {
  const spectrum = new Spectrum(AXIS), uniform = () => 1 - random.between(0, 1);
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  const repeat = (mean, value) => {
    const wait = () => -Math.log(uniform());
    for (let time = wait(); time < mean; time += wait()) spectrum.fill(value());
  };
  repeat(counts, () => centre + fwhm / 2.35482 * normal());
  repeat(background, () => AXIS.to - (AXIS.to - AXIS.from) * Math.sqrt(uniform()));
  return spectrum.counts;
}

Deno.test("a fit finds a peak's centre, width and area without bias, and its errors are their scatter", () => {
  const random = seededRandom("fit"), TRIALS = 100;
  const cases = [
    [{ centre: 1332.5, fwhm: 2.3, counts: 5000 }, 0, 1320, 1345],
    [{ centre: 1332.2, fwhm: 1.6, counts: 2000 }, 3000, 1326, 1360],
    [{ centre: 1332.5, fwhm: 3, counts: 150 }, 600, 1310, 1350],
    [{ centre: 1340, fwhm: 18, counts: 4000 }, 20_000, 1280, 1400],
  ];
  for (const [truth, background, from, to] of cases) {
    const fits = Array.from({ length: TRIALS }, () => fitPeak(AXIS, sample(random, truth, background), from, to));
    for (const name of Object.keys(truth)) {
      const pulls = fits.map((fit) => (fit[name] - truth[name]) / fit.errors[name]);
      const mean = pulls.reduce((a, b) => a + b) / TRIALS, spread = Math.hypot(...pulls) / Math.sqrt(TRIALS);
      assert.ok(
        Math.abs(mean) < 0.4 && spread > 0.75 && spread < 1.25,
        `${name} of ${truth.counts}: ${mean}, ${spread}`,
      );
    }
  }
});

Deno.test("a fit says so where there is no peak, or too small a range", () => {
  const random = seededRandom("no peak"), flat = () => sample(random, { counts: 0 }, 10_000);
  const found = Array.from({ length: 100 }, () => fitPeak(AXIS, flat(), 1300, 1350)).filter((fit) => fit.centre);
  assert.ok(found.length <= 3, `${found.length}`);
  assert.match(fitPeak(AXIS, new Float64Array(300), 1300, 1350), /No peak/);
  assert.match(fitPeak(AXIS, flat(), 1300, 1304), /Drag over 8 to/);
  assert.match(fitPeak(AXIS, flat(), 1600, 1700), /Drag over 8 to/);
});
