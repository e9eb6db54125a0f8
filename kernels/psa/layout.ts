// What the PSA kernel and its TypeScript side agree on. It holds plain numbers, since both import it.
// The gaps in a record keep its matrices on cache lines.

// A job tells the kernel what to do with one frame. Its words:
export const JOB_FRAME = 0; // where the frame lies
export const JOB_MODEL = 1; // where its crystal's prepared basis lies
export const JOB_RESULT = 2; // set by the kernel: where the data:psa frame lies, or 0 if the traces miss the signal
export const JOB_WORDS = 3;

/** Traces that end sooner after the signal's start than this say too little about the position. */
export const LEAST_SIGNAL_SAMPLES = 20;
export const MOST_HITS_PER_SEGMENT = 2;

// ---- Method subspace.
// Matrices are i16, in tiles of 4 outputs x 8 inputs: [input pair][output][2]. Tiles run along the outputs first.
export const TILE_OUTPUTS = 4;
export const TILE_INPUTS = 8;
export const TILE_BYTES = 64;
/** Coefficients and matrix elements are fixed-point numbers with this many bits after the point. */
export const FRACTION_BITS = 13;

/** A trace is whitened and summed into bins of two samples. The first bin starts LEAD_SAMPLES before the signal. */
export const BINS = 24;
export const LEAD_SAMPLES = 1;
/** Whitening takes this share of the sample before. Noise with a correlation from 0 to 0.9 loses little by that. */
export const WHITENING = 0.5;
/** A run is eight bins of one segment. A hit is fitted to the runs that vary most across its segment. */
export const RUN_BINS = 8;
export const RUNS = 20;
export const COMPONENTS = 24;
export const PATCHES = 64;
/** Patches are ranked by the leading components that one tile takes. */
export const RANKED_COMPONENTS = TILE_INPUTS;
/** The directions in which a patch extends. */
export const AXES = 8;

// A patch: a Gaussian cloud of coefficients, and what they say of the hit.
export const PATCH_CENTRE = 0; // i16 [component]
export const PATCH_REST = 48; // f32: the variance across the axes
export const PATCH_LOG_SHARE = 52; // f32: the logarithm of its prior probability
export const PATCH_SPREAD = 56; // f32: the variance of its positions, mm^2
export const PATCH_PROJECTION = 64; // matrix: components -> axes
export const PATCH_VARIANCES = PATCH_PROJECTION + 2 * COMPONENTS * AXES; // f32 [axis]
/** f32 [x, y, z, delay]: the mean, then the covariance with each axis. */
export const PATCH_PLACE = PATCH_VARIANCES + 4 * AXES;
export const PATCH_LEVERS = PATCH_PLACE + 16 * (1 + AXES); // f32 [axis]: the squared length of those, without the delay
export const PATCH_EXPANSION = PATCH_LEVERS + 4 * AXES + 48; // matrix: axes -> components
export const PATCH_TRAPPING = PATCH_EXPANSION + 2 * COMPONENTS * AXES; // like PATCH_PLACE, for the four sensitivities
export const PATCH_BYTES = PATCH_TRAPPING + 16 * (1 + AXES) + 48;

// A link: what a hit in one segment adds to the coefficients of another, for each keV.
export const LINK_MATRIX = 0; // components there -> components here
export const LINK_MEAN = 2 * COMPONENTS * COMPONENTS; // f32 [component]: of its mean signal
export const LINK_STRENGTH = LINK_MEAN + 4 * COMPONENTS; // f32: the matrix's squares, summed and divided by COMPONENTS
export const LINK_BYTES = LINK_STRENGTH + 32;

/** The points among which two interactions in one segment are sought. The first ones are the most evenly spread. */
export const PAIR_POINTS = 768;
export const POINT_COEFFICIENTS = 0; // i16 [component]
export const POINT_PLACE = 2 * COMPONENTS; // f32 [x, y, z, 0]
export const POINT_TRAPPING = POINT_PLACE + 16; // 4 x f32
export const POINT_BYTES = POINT_TRAPPING + 16;

// A segment. The prepared basis is 36 of these.
export const SEGMENT_RUNS = 0; // u8 [run]: its place among the runs of all segments
export const SEGMENT_CHANNELS = 24; // u64: a bit for each segment that those belong to
export const SEGMENT_LOWEST = 32; // f32 [x, y, z, delay]: the box that holds its hits
export const SEGMENT_HIGHEST = 48;
export const SEGMENT_RUN_STRENGTHS = 64; // f32 [run]: like LINK_STRENGTH, for that part of the projection
export const SEGMENT_PROJECTION = 192; // matrix: [run][bin] -> components
export const SEGMENT_MEAN = SEGMENT_PROJECTION + 2 * RUNS * RUN_BINS * COMPONENTS; // f32 [run][bin], for each keV
export const SEGMENT_CENTRES = SEGMENT_MEAN + 4 * RUNS * RUN_BINS; // matrix: ranked components -> patches
/** i32 [patch]: |centre|^2 / 2, with patch / 4 in the lowest bits. */
export const SEGMENT_CENTRE_NORMS = SEGMENT_CENTRES + 2 * RANKED_COMPONENTS * PATCHES;
export const SEGMENT_PATCHES = SEGMENT_CENTRE_NORMS + 4 * PATCHES;
export const SEGMENT_LINKS = SEGMENT_PATCHES + PATCHES * PATCH_BYTES; // [the other hit's segment]
export const SEGMENT_POINTS = SEGMENT_LINKS + 36 * LINK_BYTES;
export const SEGMENT_BYTES = SEGMENT_POINTS + PAIR_POINTS * POINT_BYTES;

// ---- Methods adaptive and full.
export const COMPARED_SAMPLES = 40;
export const COMPARED_LEAD_SAMPLES = 8;
export const STEPS_PER_CHARGE = 4096;

// The prepared basis is one grid for each segment.
export const GRID_POINTS = 0; // u32: the address of its first point
export const GRID_POINT_COUNT = 4; // u32
export const GRID_CELLS = 8; // u32: the address of its first cell, the one at the segment's middle
export const GRID_CELL_COUNT = 12; // u32
export const GRID_BYTES = 16;

export const CELL_POINT = 0; // u32: an address
export const CELL_NEIGHBOURS = 4; // u32: the address of a list of the addresses of points
export const CELL_NEIGHBOUR_COUNT = 8; // u32
export const CELL_BYTES = 12;

export const GRID_POINT_PLACE = 0; // f32 [x, y, z, 0]
export const GRID_POINT_TRAPPING = 16; // 4 x f32
export const GRID_POINT_SIGNAL = 32; // i16 [channel][sample]: the segments, then the core
export const GRID_POINT_BYTES = GRID_POINT_SIGNAL + 2 * 37 * COMPARED_SAMPLES;
