// What all crystals have in common, in mm. Kernels import this file too, so it holds plain numbers only.
// A crystal's frame has its origin at the centre of the front face, and z pointing away from the target.

export const CRYSTAL_LENGTH = 90.0;
export const CRYSTAL_RADIUS = 40.0;
export const BORE_RADIUS = 5.0;
export const BORE_START = 13.0; // the bore runs from here to the back
export const BORE_DEAD_LAYER = 0.6;
export const BACK_DEAD_LAYER = 1.0;
export const CAPSULE_GAP = 0.4;
export const CAPSULE_WALL = 0.8;

// Segment = SLICES x sector + slice. Slices count from the front, sectors anticlockwise from +x.
export const SECTORS = 6;
export const SLICES = 6;
