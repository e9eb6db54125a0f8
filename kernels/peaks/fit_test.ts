import assert from "node:assert/strict";
import { seededRandom } from "../common/random.ts";
import { Spectrum } from "../../runtime/sdk/spectrum.ts";
import { fitAround, fitPeak } from "./fit.ts";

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
  return spectrum;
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
    const fits = Array.from({ length: TRIALS }, () => fitPeak(sample(random, truth, background), from, to));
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
  const found = Array.from({ length: 100 }, () => fitPeak(flat(), 1300, 1350)).filter((fit) => fit.centre);
  assert.ok(found.length <= 3, `${found.length}`);
  assert.match(fitPeak(new Spectrum(AXIS), 1300, 1350), /No peak/);
  assert.match(fitPeak(flat(), 1300, 1304), /Drag over 8 to/);
  assert.match(fitPeak(flat(), 1600, 1700), /Drag over 8 to/);
});

Deno.test("a peak's position, width and area are found from a rough guess", () => {
  for (const sigma of [0.6, 1, 6]) {
    const spectrum = new Spectrum({ quantity: "", unit: "keV", from: 0, to: 2000, bins: 8000 });
    spectrum.counts.forEach((_, bin) => {
      spectrum.counts[bin] = 5 +
        0.25 * 9000 * Math.exp(-(((bin + 0.5) / 4 - 1000.7) ** 2) / (2 * sigma ** 2)) /
          (sigma * Math.sqrt(2 * Math.PI));
    });
    const { centre, fwhm, counts } = fitAround(spectrum, { centre: 1000, fwhm: 7 });
    assert.ok(
      Math.abs(centre - 1000.7) < 0.02 && Math.abs(fwhm / (2.3548 * sigma) - 1) < 0.03 && Math.abs(counts - 9000) < 30,
      `${[centre, fwhm, counts]}`,
    );
    assert.equal(fitAround(spectrum, { centre: 500, fwhm: 4 }), undefined);
  }
});
