// What the tracking kernel and its wrapper agree on. The kernel imports this file, so it holds plain numbers only.

/** The array has 6480 segments, and a PSA finds at most two hits in each. */
export const MAX_EVENT_HITS = 16384;
/** No detector gives a hit beyond these. They keep every sum and product in the kernel finite. */
export const MAX_HIT_KEV = 1000000.0;
export const MAX_HIT_OFFSET_MM = 1000.0;

// A crystal: four vectors of 4 x f32. Their last lanes give the germanium around a point in it, from 0 to about 1.
export const CRYSTAL_AXES = 0; // its x, y and z axes in the world; zeros for a crystal that is missing
export const CRYSTAL_FACE = 48; // the centre of its front face
export const CRYSTAL_BYTES = 64;

// The outcome of one event: two i32, a verdict and then an offset.
export const OUTCOME_WORDS = 2;
export const TRACKED = 0; // the offset is that of its data:gammas frame
export const TRACKED_WITH_RECOIL = 1; // likewise, and it held a data:recoil frame
export const TOO_MANY_HITS = 2;
export const UNKNOWN_CRYSTAL = 3; // the offset is that of the data:psa frame, in the batch
export const IMPOSSIBLE_HIT = 4; // likewise
export const IMPOSSIBLE_RECOIL = 5; // the offset is that of the data:recoil frame

// Tables by energy have a row for each value of a float's top bits, from 1 keV up. A row is 4 x f32.
export const TABLE_SHIFT = 19;
export const TABLE_FIRST_BITS = 0x3f800000;
export const TABLE_ROWS = 257;

// Training writes the truth about a hit over its trapping terms.
export const TRUE_OWNER = 0; // u16: which gamma ray of the event gave it most
export const TRUE_ORDER = 2; // u16: the rank in time of that gamma ray's first deposit in it
export const TRUE_ENERGY = 4; // f32, keV: the energy of that gamma ray
