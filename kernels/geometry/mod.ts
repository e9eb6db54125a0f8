// The array as it is built: crystal shapes, their places, and germanium. Lengths are in mm and energies in keV.
export * from "./germanium.ts";
export * from "./placements.ts";
export * from "./position_table.ts";
export * from "./shapes.ts";
