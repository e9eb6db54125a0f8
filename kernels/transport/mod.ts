// Monte Carlo transport of gamma rays through the array, and the hits that a detector would report for them.
import { Deposit, Frame, InputError, lengthAt, type Output, TruthView } from "../../runtime/adf/mod.ts";
import { DEPOSIT_BYTES, KEY_BYTES } from "../../runtime/adf/layout.ts";
import { A180, type Geometry, type Vector } from "../geometry/mod.ts";
import * as layout from "./layout.ts";
import { attenuationTable, placementRecord, shapeTable, shellOf, skyTable, sliceTable } from "./tables.ts";

export { MAX_DEPOSITS, MAX_EMITTED } from "./layout.ts";

export const transportKernel = { entry: new URL("./assembly/index.ts", import.meta.url) };

/** The energies that `emit` takes, in keV. With the fastest emitter they stay inside the kernel's tables. */
export const LEAST_ENERGY = 20, GREATEST_ENERGY = 17_000;
const GREATEST_BETA = 0.55;

const PACKINGS = { segment: layout.PACK_SEGMENT, distance: layout.PACK_DISTANCE, none: layout.PACK_NONE };

export interface DetectorResponse {
  /** Which deposits of a crystal merge into one hit. */
  packing: keyof typeof PACKINGS;
  /** In mm. */
  packingDistance: number;
  /** In keV: weaker hits are dropped. */
  threshold: number;
  /** Multiples of the usual errors; 0 leaves the values exact. */
  positionSmearing: number;
  energySmearing: number;
}

export interface Emitter {
  /** In mm. */
  position: Vector;
  /** As a fraction of the speed of light. */
  velocity: Vector;
  /** In radians: each decay's velocity is turned to a random direction within this angle. */
  cone: number;
}

type Table = "shapes" | "sliceEnds" | "placements" | "sky" | "attenuations";
type Result = "truthFrame" | "eventFrame" | "hits" | "heading";

interface Exports extends Record<Table | Result, WebAssembly.Global> {
  memory: WebAssembly.Memory;
  setShell(nearestFace: number, furthestCorner: number): void;
  setEmitter(...positionVelocityAndCone: number[]): void;
  setResponse(packing: number, distance: number, threshold: number, position: number, energy: number): void;
  begin(seed: number, decay: number): void;
  random(): number;
  emit(restEnergy: number): void;
  recordEmitted(x: number, y: number, z: number, energy: number, restEnergy: number): void;
  recordDeposit(crystal: number, segment: number, x: number, y: number, z: number, energy: number): void;
  finishTruth(): void;
  respond(): number;
}

/**
 * For each decay call `begin`, then `emit` for each gamma ray, then `finish`, and `respond` if hits are wanted.
 * Nothing is allocated: the frames are views on the kernel's memory, and hold until the next decay.
 */
export class Transport {
  /** Set its event number and times after `finish`; `respond` copies them. */
  readonly truth: TruthView;
  /** The event:data:psa frame that `respond` makes, with a data:psa frame for each crystal that has hits. */
  readonly event: Frame;
  #kernel: Exports;
  #hit: Deposit;
  #heading: Float32Array;
  #innerRadius: number;
  #beta = 0;

  /** The emitter starts at rest at the centre. Give `setResponse` before the first `respond`. */
  constructor(module: WebAssembly.Module, array: Geometry = A180) {
    const kernel = this.#kernel = new WebAssembly.Instance(module).exports as unknown as Exports;
    const { buffer } = kernel.memory, data = new DataView(buffer), shell = shellOf(array);
    const fill = (table: Table, values: number[], offset = 0): void =>
      new Float32Array(buffer, kernel[table].value + offset, values.length).set(values);
    fill("shapes", shapeTable());
    fill("sliceEnds", sliceTable());
    fill("attenuations", attenuationTable());
    array.forEach((place, id) => place && fill("placements", placementRecord(place), id * layout.PLACEMENT_BYTES));
    new Uint8Array(buffer).set(skyTable(array), kernel.sky.value);
    kernel.setShell(...shell);
    this.#innerRadius = shell[0];
    this.truth = new TruthView().moveTo(data, kernel.truthFrame.value);
    this.event = new Frame().moveTo(data, kernel.eventFrame.value);
    this.#hit = new Deposit(new Frame().moveTo(data, kernel.hits.value));
    this.#heading = new Float32Array(buffer, kernel.heading.value, 3);
  }

  setEmitter({ position, velocity, cone }: Emitter): void {
    this.#beta = Math.hypot(...velocity);
    if (!(this.#beta <= GREATEST_BETA)) {
      throw new InputError(`the emitter's speed is ${this.#beta} of that of light, over the limit of ${GREATEST_BETA}`);
    }
    if (!(Math.hypot(...position) < this.#innerRadius)) {
      throw new InputError(
        `the source must lie inside the array, within ${Math.floor(this.#innerRadius)} mm of its centre`,
      );
    }
    this.#kernel.setEmitter(...position, ...velocity, cone);
  }

  setResponse({ packing, packingDistance, threshold, positionSmearing, energySmearing }: DetectorResponse): void {
    this.#kernel.setResponse(PACKINGS[packing], packingDistance, threshold, positionSmearing, energySmearing);
  }

  /** All that follows, up to the next `begin`, depends on these two numbers and on nothing earlier. */
  begin(seed: number, decay: number): void {
    this.#kernel.begin(seed, decay);
  }

  /** The decay's next random number, between 0 and 1 and never either. */
  random(): number {
    return this.#kernel.random();
  }

  /** Of this decay's emitter, as a fraction of the speed of light. */
  velocity(axis: number): number {
    return this.#beta * this.#heading[axis];
  }

  /** Follows one gamma ray, of at most `MAX_EMITTED` a decay. `keV` is its energy in the emitter's rest frame. */
  emit(keV: number): void {
    if (!(keV >= LEAST_ENERGY && keV <= GREATEST_ENERGY)) throw new RangeError(`Cannot emit ${keV} keV.`);
    this.#kernel.emit(keV);
  }

  /** In place of `emit`, for a gamma ray that another program has followed. */
  recordEmitted([x, y, z]: Vector, keV: number, restKeV: number): void {
    this.#kernel.recordEmitted(x, y, z, keV, restKeV);
  }

  /** One of at most `MAX_DEPOSITS` a decay, by the gamma ray last recorded. `keV` is above zero. */
  recordDeposit(crystal: number, segment: number, [x, y, z]: Vector, keV: number): void {
    this.#kernel.recordDeposit(crystal, segment, x, y, z, keV);
  }

  finish(): TruthView {
    this.#kernel.finishTruth();
    return this.truth;
  }

  /** Packs and smears the deposits into `event`, and returns the number of hits. */
  respond(): number {
    return this.#kernel.respond();
  }

  /** Adds the data:psa frames of `event`, one by one. */
  addCrystals(out: Output): void {
    const { data, offset, length } = this.event;
    for (let at = offset + KEY_BYTES; at < offset + length; at += lengthAt(data, at)) out.add(data, at);
  }

  /** A hit of `event`, counting through its crystals, with the owner that gave it most and that owner's order. */
  hit(index: number): Deposit {
    return this.#hit.startAt(DEPOSIT_BYTES * index);
  }
}
