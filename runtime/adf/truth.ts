// data:truth: what really happened in one simulated decay.
import { Frame, Part } from "./frame.ts";
import { defineFrameType, type FrameType, type Quantity } from "./frame_type.ts";
import { Interaction } from "./gammas.ts";
import * as layout from "./layout.ts";

const { DEPOSIT_BYTES, EMITTED_BYTES, TRUTH_HEAD_BYTES } = layout;
const FLOAT_BYTES = 4;

export class Emitted extends Part {
  get energy(): number {
    return this.frame.f32(this.start + layout.EMITTED_ENERGY);
  }

  /** The energy in the emitter's rest frame. */
  get restEnergy(): number {
    return this.frame.f32(this.start + layout.EMITTED_REST_ENERGY);
  }

  /** Axes 0-2 are the world's x, y and z. */
  direction(axis: number): number {
    return this.frame.f32(this.start + layout.EMITTED_DIRECTION + FLOAT_BYTES * axis);
  }
}

/** Energy left in a crystal's active volume. Its position is in that crystal's frame. */
export class Deposit extends Interaction {
  /** The index of the emitted gamma ray that it comes from. */
  get owner(): number {
    return this.frame.u16(this.start + layout.DEPOSIT_OWNER);
  }

  /** 0 for its owner's first deposit. */
  get order(): number {
    return this.frame.u16(this.start + layout.DEPOSIT_ORDER);
  }

  get crystal(): number {
    return this.frame.u16(this.start + layout.DEPOSIT_CRYSTAL);
  }

  get segment(): number {
    return this.frame.u16(this.start + layout.DEPOSIT_SEGMENT);
  }
  set segment(value: number) {
    this.frame.setU16(this.start + layout.DEPOSIT_SEGMENT, value);
  }
}

const lengthOf = (emitted: number, deposits: number): number =>
  TRUTH_HEAD_BYTES + EMITTED_BYTES * emitted + DEPOSIT_BYTES * deposits;

export class TruthView extends Frame {
  #emitted = new Emitted(this);
  #deposit = new Deposit(this);

  /** Of the decay, in ns from the frame's timestamp. */
  get time(): number {
    return this.f32(layout.TRUTH_TIME);
  }
  set time(value: number) {
    this.setF32(layout.TRUTH_TIME, value);
  }

  /** Those that left nothing count too. */
  get emittedCount(): number {
    return this.u16(layout.TRUTH_EMITTED_COUNT);
  }

  get depositCount(): number {
    return this.u16(layout.TRUTH_DEPOSIT_COUNT);
  }

  emitted(index: number): Emitted {
    return this.#emitted.startAt(lengthOf(index, 0));
  }

  deposit(index: number): Deposit {
    return this.#deposit.startAt(lengthOf(this.emittedCount, index));
  }

  /** All that one emitted gamma ray left in the array, in keV. */
  deposited(owner: number): number {
    let sum = 0;
    for (let index = 0, count = this.depositCount; index < count; index++) {
      const deposit = this.deposit(index);
      if (deposit.owner === owner) sum += deposit.energy;
    }
    return sum;
  }
}

function check(frame: TruthView): string | undefined {
  if (frame.length < TRUTH_HEAD_BYTES) return `its ${frame.length} bytes cannot hold its head`;
  const { emittedCount, depositCount, length } = frame, needed = lengthOf(emittedCount, depositCount);
  if (length !== needed) {
    return `it has ${length} bytes, but ${emittedCount} gamma rays with ${depositCount} deposits need ${needed}`;
  }
  for (let index = 0; index < emittedCount; index++) {
    const { energy, restEnergy } = frame.emitted(index);
    if (!Number.isFinite(energy + restEnergy)) return `gamma ray ${index} has energies ${energy} and ${restEnergy}`;
  }
  for (let index = 0; index < depositCount; index++) {
    const { owner, crystal, segment, x, y, z, energy } = frame.deposit(index);
    if (owner >= emittedCount) return `deposit ${index} belongs to gamma ray ${owner}, which it lacks`;
    if (crystal >= layout.CRYSTALS || segment >= layout.SEGMENTS) {
      return `deposit ${index} lies in segment ${segment} of crystal ${crystal}, which does not exist`;
    }
    if (!Number.isFinite(x + y + z + energy)) return `deposit ${index} has ${energy} keV at ${x}, ${y}, ${z}`;
  }
}

const describe = (frame: TruthView): object => ({
  time: frame.time,
  emitted: Array.from({ length: frame.emittedCount }, (_, index) => {
    const emitted = frame.emitted(index), { energy, restEnergy } = emitted;
    return { energy, restEnergy, direction: [0, 1, 2].map((axis) => emitted.direction(axis)) };
  }),
  deposits: Array.from({ length: frame.depositCount }, (_, index) => {
    const { owner, order, crystal, segment, x, y, z, energy } = frame.deposit(index);
    return { owner, order, crystal, segment, x, y, z, energy };
  }),
});

const emittedCount = (frame: TruthView): number => frame.emittedCount;
const depositCount = (frame: TruthView): number => frame.depositCount;
const ofEmitted = (value: Quantity<TruthView>["value"]): Quantity<TruthView> => ({
  unit: "keV",
  count: emittedCount,
  value,
});
const ofDeposits = (read: (deposit: Deposit) => number, unit?: string): Quantity<TruthView> => ({
  unit,
  count: depositCount,
  value: (frame, index) => read(frame.deposit(index)),
});

/** Kernels write it. One made with `create` has `size` gamma rays and no deposits. */
export const truth: FrameType<TruthView> = defineFrameType({
  name: "data:truth",
  id: layout.TRUTH_ID,
  version: "1.0",
  View: TruthView,
  length: (size) => lengthOf(size, 0),
  initialise: (frame, size) => frame.setU16(layout.TRUTH_EMITTED_COUNT, size),
  check,
  describe,
  quantities: {
    "emitted.fold": { type: "u16", value: emittedCount },
    "emitted.energy": ofEmitted((frame, index) => frame.emitted(index).energy),
    "emitted.rest_energy": ofEmitted((frame, index) => frame.emitted(index).restEnergy),
    "emitted.deposited": ofEmitted((frame, index) => frame.deposited(index)),
    "deposit.crystal": { ...ofDeposits((deposit) => deposit.crystal), type: "u16" },
    "deposit.segment": { ...ofDeposits((deposit) => deposit.segment), type: "u16" },
    "deposit.energy": ofDeposits((deposit) => deposit.energy, "keV"),
    "deposit.x": ofDeposits((deposit) => deposit.x, "mm"),
    "deposit.y": ofDeposits((deposit) => deposit.y, "mm"),
    "deposit.z": ofDeposits((deposit) => deposit.z, "mm"),
  },
});
