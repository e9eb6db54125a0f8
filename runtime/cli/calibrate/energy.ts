import { basename, dirname } from "node:path";
import * as formats from "../../../kernels/calibration/mod.ts";
import { type ChannelGain, Gains } from "../../../kernels/calibrator/gains.ts";
import { readSource, type Source } from "../../../kernels/calibrator/sources.ts";
import { calibrateSpectrum, type EnergyCalibration } from "../../../kernels/calibrator/spectrum.ts";
import { median } from "../../../kernels/common/statistics.ts";
import type { Histogram } from "../../../kernels/peaks/histogram.ts";
import {
  crystal as raw,
  crystalId,
  crystalName,
  type Frame,
  type FrameType,
  InputError,
  layout,
  psa,
  PsaView,
  type TracesView,
} from "../../adf/mod.ts";
import { readSpec } from "../../storage/spec_file.ts";
import { fitPlot, type Plot, scatterPlot, spectrumPlot } from "../../web/calibration/plot.ts";
import type { Conf } from "./conf.ts";
import { Corrector } from "./hits.ts";
import { ByCrystal, Job, type JobFlags, type Result } from "./job.ts";

interface Flags extends JobFlags {
  source: string[];
  scale?: number;
}

const { SEGMENTS, CORES } = layout, CHANNELS = SEGMENTS + CORES;
const POLYNOMIALS = "ecalF1.cal", MOST_SPECTRA = 50_000;
/** A channel is suspect if it is this many times as wide as is typical, or if a line is this share of a width off. */
const WIDE = 1.6, FAR_OFF = 0.25;
const FEW_EVENTS = 10, SHOWN_KEV = 6;

/** For a crystal that has no table yet, as most real ones have it. */
const usualChannel = (channel: number): formats.Channel => ({
  decayNs: 46_500,
  riseTime: 250,
  gain: 0,
  threshold: channel < SEGMENTS ? 10 : 0,
  shiftNs: 0,
});

const channelName = (channel: number): string =>
  channel < SEGMENTS ? `segment ${channel}` : `core ${channel - SEGMENTS}`;
const isFitted = (calibration?: EnergyCalibration | string): calibration is EnergyCalibration =>
  typeof calibration === "object";

function warningAbout({ fwhm, fwhmAt, lines, gain }: EnergyCalibration, typicalFwhm: number): string | undefined {
  if (lines.some(({ residual, fit }) => Math.abs(residual) > gain * (FAR_OFF * fit.fwhm + 3 * fit.errors.centre))) {
    return "its peaks do not lie on a straight line";
  }
  const error = gain * (lines.find(({ keV }) => keV === fwhmAt)?.fit.errors.fwhm ?? 0);
  if (fwhm! - 2 * error > WIDE * typicalFwhm) return `its peak is over ${WIDE} times as wide as is typical`;
}

function plotsOf({ lines, fwhmAt }: EnergyCalibration, fromCore?: Float64Array): Plot[] {
  const dots = lines.map(({ keV, residual }): [number, number] => [keV, residual]);
  return [
    ...lines.filter(({ keV }) => keV === fwhmAt).map(({ fit }) => fitPlot(`${fwhmAt.toFixed(1)} keV`, fit)),
    fromCore
      ? scatterPlot("less the core, keV", fromCore, 0, SHOWN_KEV)
      : { label: "residuals, keV", from: 0, to: 1.1 * lines.at(-1)!.keV, dots },
  ];
}

type Outcome = Omit<ChannelGain, "spectrum">;

/** Says which channel it is. A file's spectra are many, so each is read again when it is drawn. */
interface Identity extends Pick<Result, "name" | "values" | "crystal"> {
  spectrum(): Histogram;
}

function resultsOf(group: string, channels: Outcome[], identify: (index: number) => Identity): Result[] {
  const typicalFwhm = median(channels.flatMap(({ calibration }) => isFitted(calibration) && calibration.fwhm || []));
  return channels.map(({ calibration, fromCore }, index) => {
    const { spectrum, ...identity } = identify(index);
    if (!isFitted(calibration)) {
      return {
        group,
        ...identity,
        reason: calibration,
        plots: () => calibration === "it is empty" ? [] : [spectrumPlot("channels", spectrum())],
      };
    }
    const { gain, offset, fwhm, fwhmAt, precision, lines } = calibration;
    const peaks = lines.map(({ keV, fit, residual }) => ({
      energy: keV,
      channel: fit.centre,
      fwhm: gain * fit.fwhm,
      counts: fit.counts,
      residual,
    }));
    return {
      group,
      ...identity,
      values: {
        ...identity.values,
        gain,
        offset,
        fwhm: fwhm ?? null,
        fwhmAt,
        gainError: gain * precision,
        method: fromCore ? "core" : "peaks",
        peaks,
      },
      text: [
        `gain ${gain.toPrecision(6)}`,
        offset && `offset ${offset.toFixed(2)} keV`,
        fwhm && `FWHM ${fwhm.toFixed(2)} keV`,
        fromCore && "set against the core",
      ].filter(Boolean).join(", "),
      warning: fromCore && fromCore.length < FEW_EVENTS
        ? `its gain rests on under ${FEW_EVENTS} events`
        : warningAbout(calibration, typicalFwhm),
      plots: () => [
        spectrumPlot(
          "channels",
          spectrum(),
          lines.map(({ fit }) => fit.centre),
        ),
        ...plotsOf(calibration, fromCore),
      ],
    };
  });
}

/** A channel without a result keeps its gain, unless it is dead. The table has no offsets. */
function setGains(conf: Conf, crystal: number, gains: Outcome[], scale = 1): void {
  if (!isFitted(gains[SEGMENTS].calibration)) return;
  const table = conf.folder(crystal).optional(formats.CHANNEL_TABLE, formats.parseChannelTable);
  const channels = gains.map(({ calibration, dead }, index) => {
    const channel = table?.channels[index] ?? usualChannel(index);
    return { ...channel, gain: isFitted(calibration) ? scale * calibration.gain : dead ? 0 : channel.gain };
  });
  conf.set(
    `${crystalName(crystal)}/${formats.CHANNEL_TABLE}`,
    formats.formatChannelTable({ channels, tntf: table?.tntf ?? -1 }),
  );
}

/** In the files, a gain of 0 says that there is none. */
const scalesOf = (channels: Outcome[]): formats.Recalibration[] =>
  channels.map(({ calibration }) => isFitted(calibration) ? calibration : { offset: 0, gain: 0 });

function setRecalibration(conf: Conf, crystal: number, gains: ChannelGain[]): void {
  const core = gains[SEGMENTS].calibration;
  if (!isFitted(core)) return;
  conf.setPostPsa(crystal, {
    RecalEnergy2: formats.USUAL_RECALIBRATION,
    RecalCC: formats.formatRecalibrationKeyword(core),
    RecalSG: undefined,
    TimeEvoCC: undefined,
  });
  conf.set(
    `${crystalName(crystal)}/${formats.USUAL_RECALIBRATION}`,
    formats.formatRecalibration(scalesOf(gains.slice(0, SEGMENTS))),
  );
}

async function fromFrames(job: Job, source: Source): Promise<void> {
  const gains = new ByCrystal(() => new Gains());
  const hits = new ByCrystal((crystal) => ({
    gains: new Gains(),
    corrector: new Corrector(job.conf, crystal, { trapping: true, recalibration: false }),
  }));
  const type = await job.read([raw, psa] as FrameType<Frame>[], (frame, batch) => {
    if (!(frame instanceof PsaView)) return gains.of(frame as TracesView)!.addTraces(frame as TracesView);
    const own = hits.of(frame);
    own?.corrector.correct(frame, batch), own?.gains.addHits(frame);
  });
  const results = (crystal: number, channels: ChannelGain[]): Result[] =>
    resultsOf(
      crystalName(crystal),
      channels,
      (channel) => ({
        crystal,
        name: channelName(channel),
        values: { channel },
        spectrum: () => channels[channel].spectrum,
      }),
    );
  if (type.id === raw.id) {
    return await job.finish(gains.results((own, crystal) => {
      const channels = own.fit(source, true);
      return setGains(job.conf, crystal, channels), results(crystal, channels);
    }));
  }
  // Lines that lie close together would give an offset that is far off at low energies.
  const proportional = source.lines[0].keV > source.lines.at(-1)!.keV / 2;
  await job.finish(
    hits.results((own, crystal) => {
      const channels = own.gains.fit(source, proportional).slice(0, SEGMENTS + 1);
      return setRecalibration(job.conf, crystal, channels), results(crystal, channels);
    }),
    "recalibration",
  );
}

function fromSpectra(job: Job, path: string, source: Source, scale?: number): Result[] {
  const spec = readSpec(path), crystal = crystalId(basename(dirname(path)));
  if (spec.count > MOST_SPECTRA) {
    throw new InputError(`${path} holds ${spec.count} spectra, over the limit of ${MOST_SPECTRA}`);
  }
  if (scale && (crystal === undefined || spec.shape.at(-2) !== CHANNELS || spec.count % CHANNELS)) {
    throw new InputError(
      `--scale needs a crystal's ${CHANNELS} spectra in a folder such as 00A, but ${path} is not that`,
    );
  }
  // Of several groups, the second has the amplitudes to calibrate with.
  const first = scale && spec.count > CHANNELS ? CHANNELS : 0;
  const spectrum = (row: number): Histogram => {
    const counts = spec.row(first + row);
    return { x: { from: 0, to: counts.length, bins: counts.length }, counts };
  };
  const channels = Array.from(
    { length: scale ? CHANNELS : spec.count },
    (_, row) => ({ calibration: calibrateSpectrum(spectrum(row), { source, proportional: Boolean(scale) }) }),
  );
  const group = crystal === undefined ? job.paths.length > 1 ? path : basename(path) : crystalName(crystal);
  if (scale) setGains(job.conf, crystal!, channels, scale);
  else {job.conf.set(
      crystal === undefined ? POLYNOMIALS : `${group}/${POLYNOMIALS}`,
      formats.formatPolynomials(scalesOf(channels)),
    );}
  return resultsOf(
    group,
    channels,
    (row) => ({
      crystal,
      name: scale ? channelName(row) : `spectrum ${row}`,
      values: { index: first + row, file: path },
      spectrum: () => spectrum(row),
    }),
  );
}

export async function energy(inputs: string[], flags: Flags): Promise<void> {
  const source = readSource(flags.source), job = new Job("energy", inputs, flags);
  const spectra = job.paths.filter((path) => /\.(spec|matr)$|__[^/]+__[^/]*\.f?dat$/i.test(path));
  if (spectra.length === 0 && flags.scale) throw new InputError("--scale is for spectra");
  if (spectra.length === 0) return await fromFrames(job, source);
  if (spectra.length < job.paths.length) throw new InputError("give either spectra or frames, not both");
  if (flags.output || flags.database) {
    for (const [first, second] of Map.groupBy(spectra, (path) => crystalId(basename(dirname(path)))).values()) {
      if (second) {
        throw new InputError(`the results of ${first} and ${second} would go to the same file: give one at a time`);
      }
    }
  }
  await job.finish(spectra.flatMap((path) => fromSpectra(job, path, source, flags.scale)));
}
