// What an actor imports, as "agaflow".
export * from "../adf/mod.ts";
export * from "./actor.ts";
export { kernel } from "./kernel.ts";
export * from "./options.ts";
export { readCrystal } from "./read_options.ts";
export * from "./spectrum.ts";
export * from "./transition.ts";
export { suggest } from "./setting.ts";
export { parseQuantity } from "./units.ts";
