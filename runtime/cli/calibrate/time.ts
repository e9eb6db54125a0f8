import { CHANNEL_TABLE, formatChannelTable, GREATEST_SHIFT_NS } from "../../../kernels/calibration/mod.ts";
import { fromFolder } from "../../../kernels/calibration/post_psa.ts";
import { alignCrystals, findOffset, merged } from "../../../kernels/calibrator/coincidences.ts";
import { Sample } from "../../../kernels/calibrator/sample.ts";
import { SegmentTimes } from "../../../kernels/calibrator/segment_times.ts";
import { sum } from "../../../kernels/common/statistics.ts";
import {
  ccrystal,
  crystal as raw,
  crystalName,
  eventData,
  type Frame,
  type FrameType,
  InputError,
  isAncillary,
  layout,
  psa,
  PsaView,
  type TracesView,
} from "../../adf/mod.ts";
import { parseQuantity } from "../../sdk/units.ts";
import { fitPlot, scatterPlot, spectrumPlot } from "../../web/calibration/plot.ts";
import { catalogue } from "../adf_input.ts";
import type { Conf } from "./conf.ts";
import { ByCrystal, crystalFailure, Job, type JobFlags, type Result } from "./job.ts";
import { setQueueOffset } from "./merger.ts";

const { SAMPLE_NS, TICK_NS } = layout;
const MOST_CRYSTAL_TIMES = 100_000, MOST_ANCILLARY_TIMES = 1_000_000;
/** Lower down, times walk. */
const LEAST_KEV = 200;
const LEAST_RANGE = "1 us", GREATEST_RANGE = "10 s";
const UNCERTAIN_NS = 2, LARGE_SHIFT_NS = 200, SHOWN_NS = 30;

function segmentResults(conf: Conf, crystal: number, times: SegmentTimes): Result[] {
  const table = conf.channelTable(crystal), group = crystalName(crystal);
  const results = times.fit().map((delay, segment): Result => {
    const identity = { crystal, group, name: `segment ${segment}`, values: { segment } };
    if (typeof delay === "string") return { ...identity, reason: delay };
    const { ns, error, events } = delay, shift = table.channels[segment].shiftNs;
    if (!(Math.abs(ns) <= GREATEST_SHIFT_NS)) {
      return {
        ...identity,
        reason: `it is ${
          ns.toFixed(0)
        } ns late, and ${GREATEST_SHIFT_NS} ns is the limit, so its shift stays ${shift} ns`,
      };
    }
    table.channels[segment].shiftNs = -ns;
    return {
      ...identity,
      values: { segment, shift: -ns, error },
      text: `shift ${(-ns).toFixed(1)} ± ${error.toFixed(1)} ns`,
      warning: error > UNCERTAIN_NS ? `its shift is uncertain by over ${UNCERTAIN_NS} ns` : undefined,
      plots: () => [scatterPlot("each event's delay, ns", events, ns, SHOWN_NS)],
    };
  });
  if (results.some(({ reason }) => !reason)) conf.set(`${group}/${CHANNEL_TABLE}`, formatChannelTable(table));
  return results;
}

/** The mean shift stays as it was, so that the array keeps its place among the other detectors. */
function crystalResults(conf: Conf, crystals: { crystal: number; times: Sample; oldShift: number }[]): Result[] {
  const aligned = alignCrystals(crystals.map(({ times }) => times.values));
  const changes = aligned.flatMap((result, index) =>
    typeof result === "string" ? [] : result.shift - crystals[index].oldShift
  );
  return aligned.map((result, index) => {
    const { crystal } = crystals[index];
    if (typeof result === "string") {
      return { ...crystalFailure(crystal, result), group: "crystals", name: crystalName(crystal) };
    }
    const { fit } = result, shift = result.shift - sum(changes) / changes.length;
    conf.setPostPsa(crystal, { TimeShiftCC: shift.toFixed(3) });
    return {
      crystal,
      group: "crystals",
      name: crystalName(crystal),
      values: { shift, error: fit.errors.centre, fwhm: fit.fwhm, coincidences: fit.counts },
      text: `shift ${shift.toFixed(1)} ± ${fit.errors.centre.toFixed(1)} ns, FWHM ${fit.fwhm.toFixed(1)} ns`,
      warning: Math.abs(shift) > LARGE_SHIFT_NS
        ? "a shift leaves timestamps as they are, so the event builder needs an offset for it"
        : undefined,
      plots: () => [fitPlot("against the others, ns", fit)],
    };
  });
}

/** `keep` returns the file that it has put the offset in. */
function ancillaryResult(
  id: number,
  times: Sample,
  array: Float64Array,
  range: number,
  keep: (name: string, ticks: number) => string | undefined,
): Result {
  const found = findOffset(times.values, array, range), name = catalogue.nameOf(id);
  const identity = { group: "ancillaries", name, isPrinted: true, values: { ancillary: name } };
  if (typeof found === "string") return { ...identity, reason: found };
  const { fit, spectrum } = found,
    ticks = Math.round(-fit.centre / TICK_NS),
    offset = TICK_NS * ticks,
    file = keep(name, ticks);
  return {
    ...identity,
    values: { ancillary: name, offset, ticks, file, fwhm: fit.fwhm, coincidences: fit.counts },
    text: `offset ${offset} ns (${ticks} ticks), FWHM ${fit.fwhm.toFixed(0)} ns; ${
      file ? `put in ${file}` : "give it to the event builder"
    }`,
    plots: () => [spectrumPlot("after the array, ns", spectrum, [fit.centre]), fitPlot("the peak, ns", fit)],
  };
}

export async function time(inputs: string[], flags: JobFlags & { range: string }): Promise<void> {
  const [range, least, greatest] = [flags.range, LEAST_RANGE, GREATEST_RANGE].map((text) =>
    parseQuantity(text, "duration")
  );
  if (range < least || range > greatest) {
    throw new InputError(`--range must be from ${LEAST_RANGE} to ${GREATEST_RANGE}`);
  }
  const job = new Job("time", inputs, flags),
    { conf } = job,
    ancillaries = new Map<number, Sample>(),
    stamps: Sample[] = [];
  const segments = new ByCrystal((crystal) => new SegmentTimes(conf.channelTable(crystal).gains));
  const cores = new ByCrystal((crystal) => ({
    crystal,
    times: new Sample(MOST_CRYSTAL_TIMES),
    oldShift: fromFolder(conf.folder(crystal), { trapping: false, recalibration: false }).timeShiftNs,
  }));
  // A double cannot hold fractions of a nanosecond on top of a whole timestamp.
  let origin: number | undefined, isMerged = false;
  const keep = (times: Sample | undefined, { timestamp }: Frame, ns = 0): void => {
    if (times && !times.isFull && Number.isFinite(ns)) times.push(TICK_NS * (timestamp - (origin ??= timestamp)) + ns);
  };
  const type = await job.read([raw, ccrystal, psa] as FrameType<TracesView | PsaView>[], (frame) => {
    keep(stamps[frame.crystal] ??= new Sample(MOST_CRYSTAL_TIMES), frame);
    if (frame.id === raw.id) return segments.of(frame)?.add(frame as TracesView);
    const own = cores.of(frame), start = frame instanceof PsaView ? frame.coreTime : frame.core(0).time;
    if (frame.coreEnergy > LEAST_KEV) keep(own?.times, frame, SAMPLE_NS * start);
  }, (frame) => {
    isMerged ||= frame.id === eventData.id;
    if (!isAncillary(frame.id)) return;
    if (!ancillaries.has(frame.id)) ancillaries.set(frame.id, new Sample(MOST_ANCILLARY_TIMES));
    keep(ancillaries.get(frame.id), frame);
  });

  const crystals: Parameters<typeof crystalResults>[1] = [], unread = cores.results((own) => (crystals.push(own), []));
  const array = merged(ancillaries.size > 0 ? stamps.flatMap(({ values }) => [values]) : []);
  // Merged events have some merger's corrections in their timestamps already.
  const keepOffset = (name: string, ticks: number): string | undefined =>
    flags.output && !isMerged ? setQueueOffset(conf, name, ticks, ancillaries.size === 1) : undefined;
  await job.finish([
    ...[...ancillaries].map(([id, times]) => ancillaryResult(id, times, array, range, keepOffset)),
    ...segments.results((own, crystal) => segmentResults(conf, crystal, own)),
    ...crystalResults(conf, crystals),
    ...unread,
  ], type.id === raw.id ? "segment_times" : "crystal_times");
}
