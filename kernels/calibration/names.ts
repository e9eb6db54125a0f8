// The files of a crystal's folder.

export const CHANNEL_TABLE = "PreprocessingFilterPSA.conf";
export const PREPROCESSING_SETTINGS = "PreprocessingFilter.conf";
export const POST_PSA_SETTINGS = "PostPSAFilter.conf";

// Settings may name others. A folder without settings has these applied.
export const USUAL_INVERSE_CROSSTALK = "xinv_1325-1340.cal";
export const USUAL_TRAPPING = "Trapping.cal";
export const USUAL_RECALIBRATION = "RecalEnergy2.cal";

/** Applied only where the settings name it, since it holds for one run. */
export const USUAL_DRIFT = "TimeEvoCC.conf";
