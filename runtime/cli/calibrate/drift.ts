import {
  type DriftInterval,
  formatDrift,
  formatRecalibrationKeyword,
  POST_PSA_SETTINGS,
  USUAL_DRIFT,
} from "../../../kernels/calibration/mod.ts";
import { Drift, type Interval } from "../../../kernels/calibrator/drift.ts";
import { readSource } from "../../../kernels/calibrator/sources.ts";
import { crystalName, InputError, layout, psa } from "../../adf/mod.ts";
import type { NewFile } from "../../storage/conditions/database.ts";
import { fitPlot, type Plot } from "../../web/calibration/plot.ts";
import { readTimestamp } from "../adf_input.ts";
import { withKeywords } from "./conf.ts";
import { Corrector } from "./hits.ts";
import { ByCrystal, Job, type JobFlags, type Result } from "./job.ts";

const TICKS_A_MINUTE = 60e9 / layout.TICK_NS;

/** 0 where there is none. */
const gainOf = ({ calibration }: Interval): number => typeof calibration === "string" ? 0 : calibration.gain;

const rowOf = (interval: Interval): DriftInterval => ({
  first: interval.from,
  last: interval.until - 1,
  gain: gainOf(interval),
});

function resultOf(crystal: number, intervals: Interval[], fitted: Interval[]): Result {
  const gains = fitted.map(gainOf), [least, greatest] = [Math.min(...gains), Math.max(...gains)];
  const minutes = (ticks: number): number => (ticks - intervals[0].from) / TICKS_A_MINUTE;
  const dots = fitted.map((one): [number, number] => [minutes((one.from + one.until) / 2), 100 * (gainOf(one) - 1)]);
  const peakAt = (gain: number, label: string): Plot[] => {
    const { calibration } = fitted[gains.indexOf(gain)];
    return typeof calibration === "string" ? [] : [fitPlot(label, calibration.lines.at(-1)!.fit)];
  };
  const rows = intervals.map(({ from, until, calibration }) =>
    typeof calibration === "string"
      ? { from, until, reason: calibration }
      : { from, until, gain: calibration.gain, fwhm: calibration.fwhm }
  );
  // The first and the last may be cut short by the run.
  const gaps = intervals.slice(1, -1).filter((interval) => !gainOf(interval)).length;
  return {
    crystal,
    group: "crystals",
    name: crystalName(crystal),
    values: { intervals: rows },
    text: `gain ${least.toFixed(5)} to ${greatest.toFixed(5)}, in ${fitted.length} of ${intervals.length} intervals`,
    warning: gaps > 0 ? "some intervals have no fit, and take the gain of the nearest that has" : undefined,
    plots: () => [
      { label: "gain - 1 in %, by minute", from: 0, to: minutes(intervals.at(-1)!.until), dots },
      ...peakAt(greatest, "lowest peak, keV"),
      ...peakAt(least, "highest peak, keV"),
    ],
  };
}

export async function drift(inputs: string[], flags: JobFlags & { source: string[]; interval: string }): Promise<void> {
  if (/^\d+$/.test(flags.interval)) throw new InputError(`--interval needs a unit, as in ${flags.interval}s`);
  const ticks = readTimestamp(flags.interval), spectra = new Drift(readSource(flags.source), ticks);
  if (ticks === 0) throw new InputError("--interval must be longer than 0");
  if (flags.database && !flags.runs) {
    throw new InputError("timestamps may repeat in other runs: say with --runs which run this is");
  }
  const job = new Job("drift", inputs, flags), { conf } = job, files = new Map<number, NewFile[]>();
  const correctors = new ByCrystal((crystal) => new Corrector(conf, crystal, { trapping: true, recalibration: true }));
  await job.read([psa], (frame, batch) => {
    const corrector = correctors.of(frame);
    if (!corrector) return;
    corrector.correct(frame, batch);
    const { offset, gain } = corrector.calibration.coreRecalibration!;
    spectra.add(frame.crystal, frame.timestamp, offset + gain * frame.coreEnergy);
  });
  const results = correctors.results(({ calibration }, crystal) => {
    const intervals = spectra.fit(crystal),
      fitted = intervals.filter(gainOf),
      { offset, gain } = calibration.coreRecalibration!;
    if (fitted.length === 0) return `no interval has a fit: ${intervals[intervals.length >> 1].calibration}`;
    conf.set(`${crystalName(crystal)}/${USUAL_DRIFT}`, formatDrift(intervals.map(rowOf)));
    // A database gets the gains in RecalCC instead. It refuses a gap, so it needs the settings for all other times too.
    conf.setPostPsa(crystal, { TimeEvoCC: flags.database ? undefined : USUAL_DRIFT });
    for (const { from } of flags.database ? intervals : []) {
      const factor = gainOf(fitted.reduce((a, b) => Math.abs(b.from - from) < Math.abs(a.from - from) ? b : a));
      const RecalCC = formatRecalibrationKeyword({ offset: factor * offset, gain: factor * gain });
      const content = new TextEncoder().encode(withKeywords(conf.postPsaSettings(crystal), { RecalCC }));
      files.set(from, [...files.get(from) ?? [], { crystal, name: POST_PSA_SETTINGS, content }]);
    }
    return [resultOf(crystal, intervals, fitted)];
  });
  await job.finish(
    results,
    "drift",
    [...files].sort(([a], [b]) => a - b).map(([from, files]) => ({ from, until: from + ticks, files })),
  );
}
