// For runtime/storage/conditions/calibrations.ts. With no files, there is only the simulator's calibration.
import { Calibrations, type Loader, SIMULATED } from "../../../kernels/calibration/mod.ts";

export const openCalibrations = <Calibration>(_: unknown, loader: Loader<Calibration>): Calibrations<Calibration> =>
  new Calibrations(SIMULATED, () => undefined, loader);

export const checkCalibrations = openCalibrations;
