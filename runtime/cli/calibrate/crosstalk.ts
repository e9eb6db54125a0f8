import * as formats from "../../../kernels/calibration/mod.ts";
import { CrosstalkSums } from "../../../kernels/calibrator/crosstalk.ts";
import { crystal as raw, crystalName, layout } from "../../adf/mod.ts";
import { withKeywords } from "./conf.ts";
import { ByCrystal, Job, type JobFlags, type Result } from "./job.ts";

const { SEGMENTS } = layout, { PREPROCESSING_SETTINGS, USUAL_INVERSE_CROSSTALK } = formats;
/** Real shares stay under this. */
const LARGE_SHARE = 0.005;

export async function crosstalk(inputs: string[], flags: JobFlags): Promise<void> {
  const job = new Job("crosstalk", inputs, flags), { conf } = job;
  const sums = new ByCrystal((crystal) => new CrosstalkSums(conf.channelTable(crystal).gains));
  await job.read([raw], (frame) => sums.of(frame)?.add(frame));
  await job.finish(sums.results((own, crystal) => {
    const fit = own.fit(), group = crystalName(crystal), settings = conf.text(crystal, PREPROCESSING_SETTINGS);
    if (typeof fit === "string") return fit;
    conf.set(`${group}/${USUAL_INVERSE_CROSSTALK.replace("xinv", "xdir")}`, formats.formatCrosstalk(fit.matrix));
    conf.set(
      `${group}/${USUAL_INVERSE_CROSSTALK}`,
      formats.formatCrosstalk(formats.invertCrosstalk(fit.matrix, group)),
    );
    if (settings) {
      conf.set(`${group}/${PREPROCESSING_SETTINGS}`, withKeywords(settings, { XtalkFile: USUAL_INVERSE_CROSSTALK }));
    }
    return fit.columns.map(({ events, isFitted, error }, hit): Result => {
      const shares = [...fit.matrix.subarray(SEGMENTS * hit, SEGMENTS * (hit + 1))];
      const dots = shares.map((share, seen): [number, number] => [seen, 100 * share]).toSpliced(hit, 1);
      const isLarge = dots.some(([, percent]) => Math.abs(percent) > 100 * LARGE_SHARE);
      return {
        crystal,
        group,
        name: `segment ${hit}`,
        values: { segment: hit, events, shares, error: isFitted ? error : null },
        text: `${events} events${isFitted ? `, ± ${(100 * error).toFixed(4)} %` : ""}`,
        warning: !isFitted
          ? "too few events, so it has the other segments' typical crosstalk"
          : isLarge
          ? `a share is over ${100 * LARGE_SHARE} %`
          : undefined,
        plots: () => [{ label: "% of its energy, by segment", from: -1, to: SEGMENTS, dots }],
      };
    });
  }));
}
