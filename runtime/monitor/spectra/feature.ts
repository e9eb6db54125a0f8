// The routes of the spectra.
import { InputError } from "../../adf/error.ts";
import type { SpectraTree } from "../api.ts";
import type { FeatureMaker } from "../feature.ts";

export const spectra: FeatureMaker = () => ({
  routes: {
    "GET /api/spectra": (): SpectraTree => ({ stages: [], partial: false }),
    "GET /api/spectrum": () => Promise.reject(new InputError("there is no such spectrum")),
    "POST /api/spectra/clear": () => ({}),
  },
});
