// What the digitiser's kernel and its wrapper share. Plain numbers only, since AssemblyScript reads it too.

/** In a raw frame, the sample that was taken at the frame's timestamp. The core's time field holds this number. */
export const TRIGGER_SAMPLE = 40;
export const RAW_SAMPLES = 100;
/** Pulses closer than this spoil each other's energies. */
export const ENERGY_FILTER_SAMPLES = 250;

// A crystal's record is that of kernels/basis/layout.ts, followed by this. Each row has an f32 for each of 40 lanes.
export const CHANNEL_COUNTS_PER_KEV = 0; // zero for a dead channel
export const CHANNEL_BASELINE = 160; // ADC counts
export const CHANNEL_DELAY = 320; // samples
export const CHANNEL_TAIL = 480; // keV: what the preamplifier held just after the last pulse
export const CHANNEL_LAST_PULSE = 640; // keV
export const LAST_PULSE_TIME = 800; // f64, in samples
export const ELECTRONICS_BYTES = 816;
