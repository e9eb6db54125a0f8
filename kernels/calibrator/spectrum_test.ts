import assert from "node:assert/strict";
import fc from "fast-check";
import { damagedText, fuzz } from "../../tests/support/fuzz.ts";
import { near, times } from "../../tests/support/numbers.ts";
import { expectedCounts, madeUpCounts, poisson } from "../../tests/support/source_spectra.ts";
import { seededRandom } from "../common/random.ts";
import { readSource } from "./sources.ts";
import { calibrateSpectrum } from "./spectrum.ts";

const calibrate = (counts, source) =>
  calibrateSpectrum({ x: { from: 0, to: counts.length, bins: counts.length }, counts }, {
    source: readSource([source]),
  });

/** Any gain at which the highest line is in the spectrum. */
function anyScale(random, source) {
  const bins = 2 ** Math.floor(random.between(12, 16)), highest = readSource([source]).lines.at(-1).keV;
  return { source, bins, gain: highest * random.between(1.1, 2.5) / bins, fwhm: random.between(1.8, 5) };
}

Deno.test("each source gives its gain, offset and width, at any gain", () => {
  const random = seededRandom("sources");
  const sources = [
    "22Na",
    "56Co",
    "60Co",
    "88Y",
    "133Ba",
    "137Cs",
    "152Eu",
    "207Bi",
    "226Ra",
    "228Th",
    "241Am",
    "60Co,137Cs",
  ];
  for (const source of sources.flatMap((source) => [source, source, source])) {
    const { lines } = readSource([source]), offset = lines.length > 1 ? random.between(-0.02, 0.02) * lines[1].keV : 0;
    const truth = { ...anyScale(random, source), offset, area: 20_000 },
      found = calibrate(madeUpCounts(random, truth), source);
    assert.equal(typeof found, "object", `${source}: ${found}`);
    near(found.gain / truth.gain, 1, 4e-4, source);
    near(found.offset, offset, 0.5, source);
    near(found.fwhm / truth.fwhm / Math.sqrt(0.25 + 0.75 * found.fwhmAt / 1332), 1, 0.05, source);
  }
});

Deno.test("a source with many lines allows any offset", () => {
  const found = calibrate(
    madeUpCounts(seededRandom("far"), { source: "152Eu", gain: 0.2, offset: -900, area: 5000 }),
    "152Eu",
  );
  near(found.offset, -900, 0.2);
});

Deno.test("few counts give the right gain or a reason", () => {
  const random = seededRandom("few");
  for (const source of ["60Co", "152Eu"]) {
    const successes = [3, 10, 30, 150].map((area) =>
      times(25, () => {
        const truth = { ...anyScale(random, source), area }, found = calibrate(madeUpCounts(random, truth), source);
        if (typeof found === "object") near(found.gain / truth.gain, 1, 0.0075, `${source} with ${area}`);
        return found;
      }).filter(({ gain }) => gain).length
    );
    assert.deepEqual([successes[0], successes[3]], [0, 25], source);
  }
});

Deno.test("another source is refused", () => {
  const random = seededRandom("wrong"), sources = ["60Co", "152Eu", "137Cs", "133Ba", "22Na", "88Y", "226Ra"];
  for (const source of sources) {
    for (const area of [30, 1000, 100_000]) {
      const counts = madeUpCounts(random, { ...anyScale(random, source), area });
      for (const other of sources.filter((other) => other !== source)) {
        assert.equal(typeof calibrate(counts, other), "string", `${source} with ${area} as ${other}`);
      }
    }
  }
  const alone = madeUpCounts(random, { source: "1460.8keV", gain: 0.25, area: 5000 });
  assert.match(calibrate(alone, "137Cs"), /Compton edge is that of another line/);
});

Deno.test("a chance bump confirms no source, and a lone line needs a detector's width", () => {
  const random = seededRandom("lookalikes");
  const mixture = (...parts) => {
    const means = parts.map(([source, area]) => expectedCounts({ source, gain: 0.25, area }));
    return means[0].map((_, bin) => poisson(random, means.reduce((sum, mean) => sum + mean[bin], 0)));
  };
  // At 0.45 of the gain, these are 228Th's 239, 583 and 727 keV.
  assert.match(calibrate(mixture(["22Na", 3e5], ["1592.5keV", 2000]), "228Th"), /does not look like/);
  assert.match(
    calibrate(madeUpCounts(random, { source: "661.657keV", gain: 0.25, area: 5000, fwhm: 12 }), "137Cs"),
    /width/,
  );
});

Deno.test("133Ba's five lines allow an offset of tens of keV", () => {
  const counts = madeUpCounts(seededRandom("barium"), { source: "133Ba", gain: 0.1, offset: -35, area: 20_000 });
  near(calibrate(counts, "133Ba").offset, -35, 0.3);
});

Deno.test("spectra without lines are refused", () => {
  const random = seededRandom("noise"),
    spectrum = (count) => Float64Array.from({ length: 8192 }, (_, bin) => count(bin));
  const spectra = [0.01, 3, 1e5].flatMap((level) => [
    spectrum(() => poisson(random, level)),
    spectrum((bin) => poisson(random, level * Math.exp(-bin / 900))),
    spectrum(() => Math.round(random.between(0, 100 * level))),
    spectrum((bin) => poisson(random, bin === 4693 || bin === 5330 ? 1e6 : level / 100)).with(0, 1e7),
  ]);
  for (const source of ["60Co", "152Eu", "137Cs"]) {
    spectra.forEach((counts, index) => assert.equal(typeof calibrate(counts, source), "string", `${source}, ${index}`));
    assert.equal(calibrate(spectrum(() => 0), source), "it is empty");
  }
});

Deno.test("a pedestal, an overflow, the room's lines and a pulser do not mislead", () => {
  const random = seededRandom("untidy"), gain = 0.25;
  const parts = [["60Co", 5000], ["1460.8keV,511keV,2614.5keV", 8000], ["3500keV", 9000]]
    .map(([source, area]) => expectedCounts({ source, gain, area }));
  const counts = parts[0].map((mean, bin) =>
    poisson(random, mean + parts[1][bin] + parts[2][bin] + 1e5 * Math.exp(-(((bin - 30) / 8) ** 2)))
  );
  near(calibrate(counts.with(-1, 1e6).with(-9, 1e5), "60Co").gain, gain, 1e-4);
});

Deno.test("fuzz: sources and spectra", async () => {
  await fuzz(damagedText("60Co, eu-152 + 511 keV, 1.2 MeV"), (text) => readSource([text]));
  const counts = fc.array(fc.oneof(fc.nat(5), fc.nat(), fc.double()), { maxLength: 200, size: "max" });
  await fuzz(counts, (values) => calibrate(Float64Array.from(values), "60Co"));
});
