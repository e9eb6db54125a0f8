// Memory layouts that the kernels and their wrappers share. Plain numbers only, since AssemblyScript reads it too.

// Fields live on a grid of 1 mm, from (-40, -40, 0) to (40, 40, 90), with x running fastest.
export const GRID_HALF_WIDTH = 40;
export const GRID_WIDTH = 81;
export const GRID_LENGTH = 91;
export const GRID_PLANE = GRID_WIDTH * GRID_WIDTH;
export const NODES = GRID_PLANE * GRID_LENGTH;

// Signals are computed in 40 lanes side by side: 36 segments, the high-gain core, the low-gain core and two spare.
export const LANES = 40;
export const LANE_GROUPS = LANES / 4;
export const CORE_LANE = 36;
export const LANES_BYTES = 4 * LANES;

// The mesh: what the solver knows of a crystal's shape.
export const MESH_OUTER_DEPTH = 0; // f32 a node: mm inside the outer electrodes; negative beyond them
export const MESH_CORE_DEPTH = 4 * NODES; // f32 a node: mm outside the core
export const MESH_ELECTRODES = 8 * NODES; // for nodes outside the crystal: the electrode at each of 8 points around it
export const ELECTRODE_PROBES = 8;
export const NO_ELECTRODE = 255;
/** The coarse grid's step, and so how far outside the crystal a node still matters. */
export const COARSE_MM = 2;

// The fields of a crystal.
export const FIELDS_DEPLETION = 0; // f32: the least bias, in volts, that depletes it up to the core
// 8 x i16 a node: the field per volt of bias, the outer depth, the field of the space charge, the core depth.
export const FIELDS_ELECTRIC = 64;
export const ELECTRIC_BYTES = 16;
// An i16 for each lane of each node: the weighting potentials. The cores' are negated, so that their signals rise too.
export const FIELDS_WEIGHTS = FIELDS_ELECTRIC + ELECTRIC_BYTES * NODES;
export const WEIGHTS_BYTES = 2 * LANES;
export const FIELDS_BYTES = FIELDS_WEIGHTS + WEIGHTS_BYTES * NODES;
export const STEPS_PER_BIAS_FIELD = 32768.0; // for 1/mm
export const STEPS_PER_CHARGE_FIELD = 8.0; // for 1 V/mm
export const STEPS_PER_DEPTH = 512.0; // for 1 mm
export const STEPS_PER_WEIGHT = 16384.0;

// Charge drifts in steps of one sample, and counts as collected after this many.
export const MOST_STEPS = 100;
/** A sample stands for the 10 ns that follow its time, so it is taken half way through them. */
export const SAMPLE_PHASE = 0.5;

// A table of drift velocities has a row for every 5 V/mm. With the field along the unit vector (u, v, w) in the
// lattice, the speed along it is v100 + a K4 + b K6, where K4 = u²v² + v²w² + w²u² and K6 = u²v²w².
export const VELOCITY_ROWS = 104;
export const VELOCITY_ROW_FIELD = 5.0;
export const VELOCITY_ROW_BYTES = 32; // f32, in mm a sample: v100, a, b, 0, 0, the means of a and b up to here, 0

// One crystal with its electronics.
export const CRYSTAL_FIELDS = 0; // u32: their address
export const CRYSTAL_BIAS = 4; // f32, volts
export const CRYSTAL_IMPURITY = 8; // f32: multiplies the space charge of the fields
export const CRYSTAL_ELECTRON_LOSS = 12; // f32: the share that is trapped in each mm
export const CRYSTAL_HOLE_LOSS = 16; // f32
export const CRYSTAL_RISE = 32; // f32 a lane: a sample's length over the preamplifier's time constant
export const CRYSTAL_DECAY = CRYSTAL_RISE + LANES_BYTES; // f32 a lane, likewise
export const CRYSTAL_ELECTRONS = CRYSTAL_DECAY + LANES_BYTES; // a table of velocities
export const CRYSTAL_HOLES = CRYSTAL_ELECTRONS + VELOCITY_ROWS * VELOCITY_ROW_BYTES;
// f32 [hit segment][lane]: xdir less unity.
export const CRYSTAL_CROSSTALK = CRYSTAL_HOLES + VELOCITY_ROWS * VELOCITY_ROW_BYTES;
export const CRYSTAL_BYTES = CRYSTAL_CROSSTALK + 36 * LANES_BYTES;

// The bases that we write.
export const BASIS_SAMPLES = 56;
export const BASIS_T0_SAMPLE = 8;
export const STEPS_PER_CHARGE = 4096.0;
