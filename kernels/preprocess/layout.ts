// One crystal's constants, which the wrapper writes and the kernel reads. It holds plain numbers only.

// By channel, in 40 x 4 bytes each.
export const GAINS = 0; // f32, keV a count
export const THRESHOLDS = 160; // f32, keV
export const LAGS = 320; // i32: calibrated sample n is made of raw samples n + lag and the next
export const NEAR_WEIGHTS = 480; // f32, keV a count of the first of these
export const FAR_WEIGHTS = 640; // f32, of the second
export const DECAYS = 800; // f32: the share of its level that the preamplifier loses in 4 samples
export const STATUSES = 960; // u32: bits to set in the channel's status

export const RECOVERED_SEGMENT = 1120; // i32, or -1
export const BASELINE_SAMPLES = 1124; // i32, a multiple of 8: these come before any signal
export const SUBTRACTS_BASELINE = 1128; // i32, 0 or 1
export const FINDS_START = 1132; // i32, 0 or 1
export const PILE_UP_TOLERANCE = 1136; // f32, keV
export const INVERSE_CROSSTALK = 1152; // f32 [hit][seen]
export const CONSTANTS_BYTES = INVERSE_CROSSTALK + 36 * 36 * 4;

/** The kernel reads and writes this far beyond either end of a frame. */
export const MARGIN_BYTES = 64;

/** A frame's result is its number of fired segments, with this bit set if it holds a second pulse. */
export const PILED_UP = 256;
