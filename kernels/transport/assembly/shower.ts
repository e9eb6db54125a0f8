// Follows a gamma ray, and the photons that it gives rise to, until they are absorbed or have left the array.
import { dot, scale } from "../../common/assembly/lanes";
import { reserve } from "../../common/assembly/memory";
import { gaussians, uniform } from "../../common/assembly/random";
import { FIRST_NODE_BITS, NODE_ALUMINIUM, NODE_BYTES, NODE_SHIFT, NODES } from "../layout";
import { foundCrystal, foundPoint, innerRadius, locate, Material, outerRadius, segmentAt } from "./array";
import { comptonCosine, comptonEnergy, ELECTRON_MASS, rayleighCosine } from "./scattering";
import { noteDeposit } from "./truth";
import { deflected, isotropic, lastOf, moved, unit, withLast, xOf, yOf, zOf } from "./vectors";

export const attenuations = reserve(NODES * NODE_BYTES);

const SOFTEST_PHOTON: f32 = 12; // keV; softer ones travel some tens of microns
const SOFTEST_BREMSSTRAHLUNG: f32 = 50; // keV
const SLOWEST_ELECTRON: f32 = 250; // keV; slower ones neither radiate nor travel
const RADIATION_PER_KEV: f32 = 2.15e-5; // an electron of energy T radiates a share aT / (1 + aT) of it
const REACH_MM_PER_KEV: f32 = 4.5e-4; // how far an electron gets from its start
const ELECTRON_SPREAD: f32 = 0.55; // multiple scattering, as an error on each component of the direction

// Photons still to be followed: a place, then a direction with the energy in its last lane.
// Each takes 50 keV or more of at most 32 MeV, which bounds their number.
const PHOTON_BYTES = 32;
const waiting = reserve(1024 * PHOTON_BYTES);
let waitingCount = 0;

@inline function launch(point: v128, direction: v128, energy: f32): void {
  const at = waiting + PHOTON_BYTES * waitingCount++;
  v128.store(at, point);
  v128.store(at, withLast(direction, energy), 16);
}

@inline function attenuationAt(energy: f32, material: usize): v128 {
  const steps = reinterpret<i32>(energy) - FIRST_NODE_BITS, mask = (1 << NODE_SHIFT) - 1;
  const at = attenuations + (steps >> NODE_SHIFT) * NODE_BYTES + material, below = v128.load(at);
  return moved(below, f32x4.sub(v128.load(at, NODE_BYTES), below), <f32>(steps & mask) / <f32>(mask + 1));
}

@inline function wandered(direction: v128): v128 {
  return unit(moved(direction, withLast(gaussians(), 0), ELECTRON_SPREAD));
}

/** Returns what an electron leaves where it was freed: it may radiate, or escape if it starts near a surface. */
function stopElectron(point: v128, direction: v128, energy: f32, material: Material): f32 {
  if (locate(moved(point, wandered(direction), REACH_MM_PER_KEV * energy)) != material) energy *= uniform();
  if (energy < SLOWEST_ELECTRON) return energy;
  // Kramers' thick-target spectrum: dN = 2 Y (1 - k / T) d(ln k), where Y is the share radiated.
  const start = energy, density: f32 = 2 * RADIATION_PER_KEV * start / (1 + RADIATION_PER_KEV * start);
  for (let photon = SOFTEST_BREMSSTRAHLUNG; (photon *= Mathf.pow(uniform(), -1 / density)) < energy;) {
    if (uniform() * start < photon) continue;
    launch(point, wandered(direction), photon);
    energy -= photon;
  }
  return energy;
}

@inline function stop(point: v128, momentum: v128, energy: f32, material: Material): f32 {
  return energy < SLOWEST_ELECTRON ? energy : stopElectron(point, unit(momentum), energy, material);
}

/** Returns what the electron and the positron leave. The positron annihilates at rest. */
function makePair(point: v128, direction: v128, energy: f32, material: Material): f32 {
  const kinetic = energy - 2 * ELECTRON_MASS, electron: f32 = kinetic * uniform(), axis = isotropic();
  launch(point, axis, ELECTRON_MASS);
  launch(point, f32x4.neg(axis), ELECTRON_MASS);
  return stop(point, direction, electron, material) + stop(point, direction, kinetic - electron, material);
}

// Woodcock's method: steps are drawn as if all the shell were germanium, and where it is something thinner the
// photon mostly flies on. So no surface is ever intersected, however fine the capsules are.
function follow(point: v128, direction: v128, energy: f32): void {
  let germanium = attenuationAt(energy, 0);
  while (true) {
    const squared = dot(point, point), outwards = dot(point, direction), inner = innerRadius * innerRadius;
    if (squared > outerRadius * outerRadius && outwards > 0) return;
    const acrossCavity = squared < inner ? sqrt(outwards * outwards + inner - squared) - outwards : 0;
    point = moved(point, direction, acrossCavity - Mathf.log(uniform()) / lastOf(germanium));
    const material = locate(point);
    if (material == Material.Vacuum) continue;
    const sums = material == Material.Aluminium ? attenuationAt(energy, NODE_ALUMINIUM) : germanium;
    const choice = uniform() * lastOf(germanium);
    if (choice >= zOf(sums)) {
      if (choice < lastOf(sums)) direction = deflected(direction, rayleighCosine(energy));
      continue;
    }

    const crystal = foundCrystal, local = foundPoint;
    let left: f32, scattered: f32 = 0;
    if (choice >= yOf(sums) && energy > 2 * ELECTRON_MASS) left = makePair(point, direction, energy, material);
    else if (choice < xOf(sums)) left = stop(point, direction, energy, material);
    else {
      const cosine = comptonCosine(energy), momentum = scale(direction, energy);
      scattered = comptonEnergy(energy, cosine);
      if (scattered < SOFTEST_PHOTON) scattered = 0;
      direction = deflected(direction, cosine);
      left = stop(point, moved(momentum, direction, -scattered), energy - scattered, material);
    }
    if (material == Material.ActiveGermanium && left > 0) noteDeposit(crystal, segmentAt(crystal, local), local, left);
    if (scattered == 0) return;
    germanium = attenuationAt(energy = scattered, 0);
  }
}

export function shower(point: v128, direction: v128, energy: f32): void {
  follow(point, direction, energy);
  while (waitingCount > 0) {
    const at = waiting + PHOTON_BYTES * --waitingCount, heading = v128.load(at, 16);
    follow(v128.load(at), withLast(heading, 0), lastOf(heading));
  }
}
