// What a newcomer waits for: the demo on a fresh machine and again, and one basis.
import { chain, read, type Row, save, Workbench } from "./workbench.ts";

export async function* demo(): AsyncGenerator<Row> {
  using bench = new Workbench();
  bench.useOwnCache();
  const time = async (...args: string[]): Promise<number> => (await bench.agaflow(args)).seconds;
  yield { figure: "demo, first run, with nothing cached", value: await time("run", "demo"), unit: "s", atMost: 90 };
  yield { figure: "demo, later runs", value: await time("run", "demo"), unit: "s", atMost: 15 };
  for (const { energy, centre, counts } of bench.truthIn("demo-run/report.html").lines) {
    yield {
      figure: `demo, ${energy.toFixed(1)} keV: the peak's offset`,
      value: centre - energy,
      unit: "keV",
      atLeast: -0.5,
      atMost: 0.5,
    };
    yield { figure: `demo, ${energy.toFixed(1)} keV: its area`, value: counts, unit: "counts", atLeast: 2000 };
  }
  const build = await time("basis", "build", "--shape", "B", "--bias", "4.8kV", "-o", "B.npz");
  yield { figure: "basis build, one crystal, all cores", value: build, unit: "s", atMost: 12 };

  const simulate = { use: "simulator", crystals: "00B", decays: 2000 };
  await bench.run(
    chain({ simulate, preprocess: { use: "preprocess", calibration: "simulated" }, save: save("in.adf") }),
  );
  const { seconds, peakMegabytes } = await bench.run(
    chain({ read: read("in.adf"), psa: { use: "psa", basis: "B.npz" }, save: save("out.adf") }),
    2,
  );
  yield { figure: "psa with a new basis: start-up and preparation", value: seconds, unit: "s", atMost: 10 };
  yield { figure: "psa with a new basis: peak memory", value: peakMegabytes, unit: "MB", atMost: 500 };
}
