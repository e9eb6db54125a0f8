// The tables that the wrapper fills and the kernel reads. Both import this file, so it holds plain numbers only.

export const MAX_EMITTED = 1000; // in one decay
export const MAX_DEPOSITS = 32768;

// A shape: its six sides and two ends as planes, then the edges of its sectors. Each field is 8 x f32.
export const SHAPE_NORMAL_X = 0;
export const SHAPE_NORMAL_Y = 32;
export const SHAPE_NORMAL_Z = 64;
export const SHAPE_OFFSET = 96;
export const SHAPE_EDGE_X = 128;
export const SHAPE_EDGE_Y = 160;
export const SHAPE_BYTES = 192;
export const SHAPE_COUNT = 3;

// A placement: the three rows of its rotation, then its translation. Each is 4 x f32, the last of them zero.
export const PLACEMENT_TRANSLATION = 48;
export const PLACEMENT_BYTES = 64;

// The sky, as seen from the array's centre, is cut into cells on the six faces of a cube.
// Each cell lists the crystals that may cover it, a byte each, likeliest first.
export const SKY_SIDE = 32;
export const SKY_CELLS = 6 * SKY_SIDE * SKY_SIDE;
export const SKY_CANDIDATES = 4;
export const NO_CRYSTAL = 255;

// Attenuation in 1/mm at energies that a float's top bits index: 64 nodes an octave from 8 keV to 32768 keV.
// A node has 4 x f32 for germanium and 4 for aluminium: running sums over photo, Compton, pair and Rayleigh.
export const NODE_SHIFT = 17;
export const FIRST_NODE_BITS = 0x41000000;
export const NODES = 12 * 64 + 1;
export const NODE_ALUMINIUM = 16;
export const NODE_BYTES = 32;

// Which deposits of a crystal make one hit.
export const PACK_NONE = 0;
export const PACK_SEGMENT = 1;
export const PACK_DISTANCE = 2;
