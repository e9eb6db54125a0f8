import { formatTrapping, type Trapping, USUAL_TRAPPING } from "../../../kernels/calibration/mod.ts";
import { checkSegments } from "../../../kernels/calibration/trapping.ts";
import { Damage } from "../../../kernels/calibrator/damage.ts";
import { readSource } from "../../../kernels/calibrator/sources.ts";
import type { Fit } from "../../../kernels/peaks/fit.ts";
import { crystalName, layout, psa } from "../../adf/mod.ts";
import { fitPlot, type Plot } from "../../web/calibration/plot.ts";
import { ByCrystal, Job, type JobFlags } from "./job.ts";

const isWider = ([before, after]: (Fit | undefined)[]): boolean =>
  !after || (before !== undefined && after.fwhm > before.fwhm + 3 * Math.hypot(before.errors.fwhm, after.errors.fwhm));

const widthsOf = (fits: (Fit | undefined)[]): string => fits.map((fit) => fit?.fwhm.toFixed(2) ?? "?").join(" to ");

const plotsOf = (what: string, fits: (Fit | undefined)[]): Plot[] =>
  fits.flatMap((fit, index) => fit ? fitPlot(`${what} ${index ? "after" : "before"}, keV`, fit) : []);

const holePlot = (segments: Trapping[]): Plot => ({
  label: "1000 / hole lambda, by segment",
  from: -1,
  to: layout.SEGMENTS,
  dots: segments.map(({ holePath }, segment) => [segment, 1000 / holePath]),
});

export async function trapping(inputs: string[], flags: JobFlags & { source: string[] }): Promise<void> {
  const source = readSource(flags.source),
    job = new Job("trapping", inputs, flags),
    damage = new ByCrystal(() => new Damage(source));
  await job.read([psa], (frame) => (checkSegments(frame), damage.of(frame)!.add(frame)));
  await job.finish(damage.results((own, crystal) => {
    const fit = own.fit(), group = crystalName(crystal);
    if (typeof fit === "string") return fit;
    const { segments, keV, core, hits } = fit;
    if (isWider(core)) return "the correction would widen the core's peak";
    // The gains of this fit put the peaks in their places, so an earlier recalibration would move them out again.
    job.conf.setPostPsa(crystal, {
      TrappingFile: USUAL_TRAPPING,
      RecalEnergy2: undefined,
      RecalCC: undefined,
      RecalSG: undefined,
      TimeEvoCC: undefined,
    });
    job.conf.set(`${group}/${USUAL_TRAPPING}`, formatTrapping(segments));
    return Object.entries({ core, hits }).map(([part, fits]) => ({
      crystal,
      group,
      name: part,
      values: {
        part,
        fwhmBefore: fits[0]?.fwhm ?? null,
        fwhm: fits[1]?.fwhm ?? null,
        fwhmAt: keV,
        ...part === "hits" && { segments },
      },
      text: `FWHM from ${widthsOf(fits)} keV at ${keV.toFixed(1)} keV`,
      warning: isWider(fits) ? "the correction does not narrow the peak of the hits' sum" : undefined,
      plots: () => [...plotsOf(part, fits), ...part === "hits" ? [holePlot(segments)] : []],
    }));
  }));
}
