// What the kernel of the spectra shares with its wrapper.

// A table's axes, in the order of its spectra. Each field is an array, so that four axes make a vector.
export const AXES_BINS_A_UNIT = 0; // f32
export const AXES_FIRST = 32; // i32: the axis starts this many bins above zero
export const AXES_BINS = 64; // u32
export const AXES_START = 96; // u32: of the axis's spectrum in a slab
export const AXES_OUTSIDE = 128; // u32: the bin of the entries beyond that spectrum's axes, from its start
export const AXES_BYTES = 160;

// A stage. Each of its three tables has the address of its slab, or 0, and then that of its axes.
export const STAGE_HITS = 0;
export const STAGE_EVENTS = 8;
export const STAGE_GAMMAS = 16;
export const TABLE_AXES = 4;
export const STAGE_HITS_STRIDE = 24; // u32: from one crystal's slab to the next
export const STAGE_ENTERS_PLAIN_EVENTS = 28; // u32
export const STAGE_PERIOD = 32; // u32, ticks: a pass ends where the timestamps enter another period; 0 for never
export const STAGE_BYTES = 36;

// What a pass over frames has met.
export const MET_COMPOSITES = 0; // u32
export const MET_GAMMAS = 4; // u32
export const MET_OTHERS = 8; // u32
export const MET_CRYSTALS = 12; // u32 for each crystal, and one for those that do not exist: their data:psa frames

// A frame of traces comes as floats: the segments' energies, the core's energy and the core's time.
export const TRACE_VALUES = 38;
