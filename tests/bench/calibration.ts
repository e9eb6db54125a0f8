// Calibration: how long a whole array takes, and how near it comes to a perfect one.
import { seededRandom } from "../../kernels/common/random.ts";
import { fitAround } from "../../kernels/peaks/fit.ts";
import { encodeSpec, specName } from "../../runtime/storage/spec_file.ts";
import { madeUpCounts } from "../support/source_spectra.ts";
import { type Actors, chain, read, type Row, save, Workbench } from "./workbench.ts";

const CRYSTALS = 45, CHANNELS = 38, BINS = 32768, HIGH = 1332.492;

export async function* calibrationSpeed(): AsyncGenerator<Row> {
  using bench = new Workbench();
  const random = seededRandom("calibration"), channels = `${(CRYSTALS * CHANNELS).toLocaleString("en-US")} channels`;
  const time = async (...args: string[]): Promise<number> =>
    (await bench.agaflow(["calibrate", ...args, "-o", "Conf", "--force"])).seconds;
  for (const source of ["60Co", "152Eu"]) {
    const name = specName("Prod", { shape: [CRYSTALS, CHANNELS, BINS], type: "UI" }, source);
    const crystal = Array.from(
      { length: CHANNELS },
      () => madeUpCounts(random, { source, gain: random.between(0.05, 0.4), area: 50_000, bins: BINS }),
    );
    Deno.writeFileSync(
      bench.path("crystal"),
      encodeSpec(Float64Array.from(crystal.flatMap((counts) => [...counts])), "UI"),
    );
    bench.repeat("crystal", CRYSTALS, name);
    yield {
      figure: `energy, ${channels} from ${source} spectra, with the page`,
      value: await time("energy", name, "--source", source),
      unit: "s",
      atMost: 20,
    };
  }

  const simulate = {
    use: "simulator",
    crystals: `0-${CRYSTALS - 1}`,
    decays: 450_000,
    detector: { neutron_damage: "2 m" },
  };
  const { report } = await bench.run(chain({ simulate, save: save("raw.adf") }), 2);
  const data = `${channels} from ${Math.round(report.totals.save.in / 1000)} k raw frames`;
  yield {
    figure: "adf summary of the same raw frames",
    value: (await bench.agaflow(["adf", "summary", "raw.adf"])).seconds,
    unit: "s",
  };
  yield {
    figure: `energy, ${data}`,
    value: await time("energy", "raw.adf", "--source", "60Co"),
    unit: "s",
    atMost: 20,
  };
  for (const step of ["crosstalk", "time"]) {
    yield { figure: `${step}, ${data}`, value: await time(step, "raw.adf"), unit: "s", atMost: 20 };
  }
  await bench.run(chain({ read: read("raw.adf"), ...toHits("Conf"), save: save("psa.adf") }), 2);
  yield {
    figure: "trapping, from their hits",
    value: await time("trapping", "psa.adf", "--source", "60Co"),
    unit: "s",
    atMost: 20,
  };
  yield { figure: "time, from their hits", value: await time("time", "psa.adf"), unit: "s", atMost: 20 };
}

const toHits = (calibration: string): Actors => ({
  preprocess: { use: "preprocess", calibration },
  psa: { use: "psa", basis: "nominal" },
});

/** Calibrates on one run, and measures the tracked peak in another. */
export async function* calibrationWidth(): AsyncGenerator<Row> {
  using bench = new Workbench();
  const simulate = (detector: object, seed: number) => ({
    use: "simulator",
    crystals: "0-5",
    position: [0, 0, "-150 mm"],
    rate: "2 kHz",
    decays: 300_000,
    detector,
    seed,
  });
  async function width(detector: object, calibration: string, skip: string[] = []): Promise<number> {
    await bench.run(
      chain({
        simulate: simulate(detector, 2),
        ...toHits(calibration),
        post: { use: "post-psa", calibration, skip },
        build: { use: "event-builder" },
        track: { use: "tracking" },
        spectra: {
          use: "histogram",
          spectra: { peak: { x: { quantity: "gamma.energy", from: "1300 keV", to: "1360 keV", bins: 240 } } },
        },
      }),
      2,
    );
    return fitAround(JSON.parse(Deno.readTextFileSync(bench.path("spectra.json"))).spectra.peak, {
      centre: HIGH,
      fwhm: 4,
    })!.fwhm;
  }
  const perfect = await width({ electronics: "ideal" }, "simulated");
  yield { figure: "tracked 1332.5 keV: FWHM of a perfect array", value: perfect, unit: "keV" };
  for (const path of ["2 m", "1 m"]) {
    const detector = { neutron_damage: path }, conf = `Conf ${path}`, source = ["--source", "60Co"];
    const calibrate = (...args: string[]) => bench.agaflow(["calibrate", ...args, "-o", conf, "--force"]);
    await bench.run(chain({ simulate: simulate(detector, 1), save: save("raw.adf") }));
    await calibrate("energy", "raw.adf", ...source),
      await calibrate("crosstalk", "raw.adf"),
      await calibrate("time", "raw.adf");
    await bench.run(chain({ read: read("raw.adf"), ...toHits(conf), save: save("psa.adf") }), 2);
    await calibrate("trapping", "psa.adf", ...source), await calibrate("time", "psa.adf");
    const figure = `holes' path ${path}: FWHM over that`;
    yield {
      figure: `${figure}, without the trapping correction`,
      value: await width(detector, conf, ["trapping"]) / perfect,
      unit: "",
    };
    yield { figure: `${figure}, calibrated`, value: await width(detector, conf) / perfect, unit: "", atMost: 1.1 };
    yield {
      figure: `${figure}, with the true constants`,
      value: await width(detector, "simulated") / perfect,
      unit: "",
    };
  }
}
