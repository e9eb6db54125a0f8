// data:psa frames on their way into a fit.
import { fromFolder, type Wanted } from "../../../kernels/calibration/post_psa.ts";
import {
  checkSegments,
  correctTrapping,
  doubtAbout,
  uncorrectedFor,
  withoutLambdas,
} from "../../../kernels/calibration/trapping.ts";
import { type Batch, psa, type PsaView } from "../../adf/mod.ts";
import { framesOf } from "../../sdk/testing.ts";
import { warn } from "../common.ts";
import type { Conf } from "./conf.ts";

/** Corrects one crystal's frames for trapping as post-psa will, so that a recalibration can follow it. */
export class Corrector {
  readonly calibration: ReturnType<typeof fromFolder>;
  #isChecked = false;

  constructor(conf: Conf, crystal: number, wanted: Wanted) {
    this.calibration = fromFolder(conf.folder(crystal), wanted);
  }

  correct(frame: PsaView, batch: Batch): void {
    const { calibration } = this;
    checkSegments(frame);
    if (!calibration.trapping) return;
    if (!this.#isChecked) {
      const doubt = doubtAbout(framesOf(batch.frames, psa), calibration.trapping);
      if (doubt) warn(uncorrectedFor(doubt)), calibration.trapping = withoutLambdas(calibration.trapping);
      this.#isChecked = true;
    }
    correctTrapping(frame, calibration.trapping, true);
  }
}
