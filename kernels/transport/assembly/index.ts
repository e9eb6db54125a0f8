// One decay at a time: `begin`, then its gamma rays, then `finishTruth` and perhaps `respond`.
import { dot } from "../../common/assembly/lanes";
import { seedRandom, uniform } from "../../common/assembly/random";
import { shower } from "./shower";
import { clearTruth, noteDeposit, noteEmitted } from "./truth";
import { deflected, isotropic, moved, unit } from "./vectors";

export { placements, setShell, shapes, sky, sliceEnds } from "./array";
export { eventFrame, hits, respond, setResponse } from "./response";
export { attenuations } from "./shower";
export { finishTruth, truthFrame } from "./truth";

const TRANSPORT_PURPOSE: u32 = 0x7472616e;

let origin = f32x4.splat(0), beam = f32x4.splat(0), beta: f32 = 0, coneCosine: f32 = 1;
/** The direction of the emitter of the decay at hand. */
export const heading = memory.data(16, 16);

export function setEmitter(x: f32, y: f32, z: f32, betaX: f32, betaY: f32, betaZ: f32, cone: f32): void {
  const velocity = f32x4(betaX, betaY, betaZ, 0);
  origin = f32x4(x, y, z, 0);
  beta = sqrt(dot(velocity, velocity));
  beam = unit(velocity);
  coneCosine = Mathf.cos(cone);
  v128.store(heading, beam);
}

export function begin(seed: u32, decay: f64): void {
  seedRandom(seed, TRANSPORT_PURPOSE, <u64>decay);
  clearTruth();
  if (beta > 0 && coneCosine < 1) v128.store(heading, deflected(beam, 1 - uniform() * (1 - coneCosine)));
}

export function random(): f32 {
  return uniform();
}

/** Emits a gamma ray isotropically in the emitter's frame, boosts it, and follows it through the array. */
export function emit(restEnergy: f32): void {
  const atRest = isotropic(), axis = v128.load(heading), cosine = dot(atRest, axis);
  const gamma: f32 = 1 / sqrt<f32>(1 - beta * beta);
  const direction = unit(moved(atRest, axis, (gamma - 1) * cosine + gamma * beta));
  const energy = restEnergy * gamma * (1 + beta * cosine);
  noteEmitted(direction, energy, restEnergy);
  shower(origin, direction, energy);
}

// For gamma rays that another program has followed.

export function recordEmitted(x: f32, y: f32, z: f32, energy: f32, restEnergy: f32): void {
  noteEmitted(f32x4(x, y, z, 0), energy, restEnergy);
}

export function recordDeposit(crystal: i32, segment: i32, x: f32, y: f32, z: f32, energy: f32): void {
  noteDeposit(crystal, segment, f32x4(x, y, z, 0), energy);
}
