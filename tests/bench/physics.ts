// What a physicist gains over adaptive search and OFT, on the simulated chain.
import { join } from "node:path";
import { ROOT } from "../support/programs.ts";
import { type Curve, plot } from "./plot.ts";
import { type Actors, chain, type Row, Workbench } from "./workbench.ts";

const BETA = 0.1;

export async function* doppler(): AsyncGenerator<Row> {
  using bench = new Workbench();
  const methods = { defaults: [], "adaptive + OFT": ["adaptive", "oft"] };
  for (const multiplicity of [1, 10]) {
    for (const [name, [psa = "", tracker = ""]] of Object.entries(methods)) {
      await bench.run(
        chain({
          simulate: {
            use: "simulator",
            source: "1 MeV",
            multiplicity,
            decays: 100_000 / multiplicity,
            rate: "1 kHz",
            recoil: { beta: BETA },
            truth: true,
          },
          preprocess: { use: "preprocess", calibration: "simulated" },
          psa: { use: "psa", basis: "nominal", method: psa },
          correct: { use: "post-psa", calibration: "simulated" },
          build: { use: "event-builder" },
          track: { use: "tracking", method: tracker, recoil: { beta: BETA } },
          report: { use: "report" },
        }),
        2,
      );
      const { lines: [{ fwhm }], efficiency, peakToTotal, meanError } = bench.truthIn("report.html");
      const run = `1 MeV x ${multiplicity}, beta ${BETA}, ${name}`;
      yield { figure: `${run}: FWHM`, value: fwhm, unit: "keV" };
      yield { figure: `${run}: efficiency`, value: 100 * efficiency, unit: "%" };
      yield { figure: `${run}: P/T`, value: 100 * peakToTotal, unit: "%" };
      yield { figure: `${run}: mean position error`, value: meanError, unit: "mm" };
    }
  }
}

/** The first of each is the default. */
const SETTINGS: Record<string, Actors[string][]> = {
  likelihood: ["", 0.02, 0.05, 0.1, 0.17, 0.35, 0.45, 0.55, 0.65, 0.75].map((cut) => ({ min_probability: cut })),
  OFT: [0.05, 0.01, 0.02, 0.1, 0.15, 0.2, 0.25, 0.3].map((cut) => ({
    method: "oft",
    oft: { track_cut: cut },
  })),
  "OFT without singles": [0.05, 0.01, 0.02, 0.1, 0.15, 0.2, 0.25, 0.3].map((cut) => ({
    method: "oft",
    oft: { track_cut: cut, single_cut: 1 },
  })),
};

/** Also draws the curves that docs/performance.md shows. */
export async function* tradeOff(): AsyncGenerator<Row> {
  using bench = new Workbench();
  const panels: Record<string, Curve[]> = {};
  for (const multiplicity of [1, 30]) {
    const simulate = {
      use: "simulator",
      emit: "hits",
      source: "1 MeV",
      multiplicity,
      decays: 90_000 / multiplicity,
      rate: "100 Hz",
      truth: true,
    };
    const curves: Curve[] = panels[`1 MeV, multiplicity ${multiplicity}`] = [];
    for (const [name, settings] of Object.entries(SETTINGS)) {
      const points: Curve["points"] = [];
      for (const setting of settings) {
        await bench.run(
          chain({
            simulate,
            build: { use: "event-builder" },
            track: { use: "tracking", ...setting },
            report: { use: "report" },
          }),
          2,
        );
        const { efficiency, peakToTotal } = bench.truthIn("report.html");
        points.push([100 * efficiency, 100 * peakToTotal]);
      }
      curves.push({ name, points });
      yield {
        figure: `multiplicity ${multiplicity}, ${name}: efficiency x P/T`,
        value: points[0][0] * points[0][1] / 100,
        unit: "%",
      };
    }
  }
  Deno.writeTextFileSync(join(ROOT, "docs/trade-off.svg"), plot(panels));
}
