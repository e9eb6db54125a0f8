// Turns the deposits of simulated decays into raw data:crystal frames, as crystals and their electronics would.
import { crystal as rawFrame, layout as adf, TimeHeap, TracesView, type TruthView } from "../../runtime/adf/mod.ts";
import { NOMINAL_OPERATION, writeCrystal } from "../basis/crystal.ts";
import { CRYSTAL_BYTES, FIELDS_BYTES } from "../basis/layout.ts";
import { seededRandom } from "../common/random.ts";
import { type Shape, shapeOf, SHAPES } from "../geometry/shapes.ts";
import { MAX_DEPOSITS } from "../transport/layout.ts";
import * as layout from "./layout.ts";
import { type Condition, simulatedCrystal, simulatedStatus } from "./simulated_crystal.ts";

export const digitiserKernel = { entry: new URL("./assembly/index.ts", import.meta.url) };

const { CRYSTALS, SAMPLE_NS } = adf, { ENERGY_FILTER_SAMPLES, RAW_SAMPLES, TRIGGER_SAMPLE } = layout;
const FRAME_BYTES = rawFrame.length(RAW_SAMPLES);
const RECORD_BYTES = CRYSTAL_BYTES + layout.ELECTRONICS_BYTES;

/** The trigger is never further than this from the start of the pulse. */
const GREATEST_JITTER_SAMPLES = 15;
/** No decay changes, or makes, a frame whose timestamp is this much earlier than its own. */
export const OPEN_TICKS = ENERGY_FILTER_SAMPLES + 2 * GREATEST_JITTER_SAMPLES;
/** A crystal triggers again only when its trace has ended. */
const FRAME_SLOTS = CRYSTALS * Math.ceil(2 * OPEN_TICKS / (RAW_SAMPLES - TRIGGER_SAMPLE - GREATEST_JITTER_SAMPLES));

// With a spread of 1, each crystal differs from the nominal one by up to these. Rise times then vary by 5 % rms.
const IMPURITY_SPREAD = 0.1, KELVIN_SPREAD = 4, RISE_SPREAD = 0.087;

export interface DigitiserSettings {
  seed: number;
  /** The width of the samples' noise, in ADC counts. */
  noise: number;
  /** Of each sample's noise with the next one's. */
  noiseCorrelation: number;
  /** The width of the trigger's error. */
  jitterNs: number;
  /** In keV on the core. */
  threshold: number;
  /** A multiple of the usual differences between a crystal and its basis. */
  spread: number;
}

type Exports = {
  memory: WebAssembly.Memory;
  allocate(bytes: number): number;
  setNoise(seed: number, counts: number, correlation: number): void;
  beginPulse(record: number, time: number, seed: number, decay: number, crystal: number): number;
  deposit(x: number, y: number, z: number, energy: number): number;
  coreAmplitude(): number;
  writeFrame(frame: number, start: number): void;
  addToFrame(frame: number, start: number, delay: number): void;
  endPulse(): void;
};

interface Crystal {
  id: number;
  status: number;
  clockOffset: number;
  /** The address of its last frame, when that frame's pulse came, and the sample at which it starts. */
  frame: number;
  frameTime: number;
  frameStart: number;
}

/** Add the crystals and their shapes' fields. Then give it decays in time order, and take frames as they close. */
export class Digitiser {
  readonly data: DataView;
  #kernel: Exports;
  #fields: number;
  #records: number;
  #crystals: Crystal[] = [];
  /** A rank is a crystal above a 32-bit address, so ties come out as they do from a recording made by crystal. */
  #frames = new TimeHeap();
  #freeFrames: number[];
  #view = new TracesView();
  /** The deposits of one decay as a linked list for each crystal; -1 ends a list. */
  #firstDeposit = new Int32Array(CRYSTALS).fill(-1);
  #nextDeposit = new Int32Array(MAX_DEPOSITS);

  constructor(module: WebAssembly.Module, readonly settings: DigitiserSettings) {
    const kernel = this.#kernel = new WebAssembly.Instance(module).exports as Exports;
    this.#fields = kernel.allocate(SHAPES.length * FIELDS_BYTES);
    this.#records = kernel.allocate(CRYSTALS * RECORD_BYTES);
    const frames = kernel.allocate(FRAME_SLOTS * FRAME_BYTES);
    this.data = new DataView(kernel.memory.buffer);
    this.#freeFrames = Array.from(
      { length: FRAME_SLOTS },
      (_, slot) => this.#prepareFrame(frames + slot * FRAME_BYTES),
    );
    kernel.setNoise(settings.seed, settings.noise, settings.noiseCorrelation);
  }

  /** Where the nominal fields of a shape are to be put. */
  fieldsOf(shape: Shape): Uint8Array {
    return new Uint8Array(this.data.buffer, this.#fields + SHAPES.indexOf(shape) * FIELDS_BYTES, FIELDS_BYTES);
  }

  addCrystal(id: number, condition: Condition): void {
    const status = simulatedStatus(id, condition), truth = simulatedCrystal(id, status)!, { channels } = truth;
    const random = seededRandom(`germanium ${id}`), { buffer } = this.data, record = this.#records + id * RECORD_BYTES;
    const differ = (spread: number): number => this.settings.spread * random.between(-spread, spread);
    const operation = { ...NOMINAL_OPERATION, crosstalk: truth.crosstalk };
    operation.kelvin += differ(KELVIN_SPREAD);
    writeCrystal(buffer, record, this.fieldsOf(shapeOf(id)).byteOffset, operation, {
      ...truth,
      impurityFactor: 1 + differ(IMPURITY_SPREAD),
      riseFactors: channels.map(() => 1 + differ(RISE_SPREAD)),
      decayNs: channels.map(({ decayNs }) => decayNs),
    });
    const set = (row: number, values: number[]): void =>
      new Float32Array(buffer, record + CRYSTAL_BYTES + row).set(values);
    set(layout.CHANNEL_COUNTS_PER_KEV, channels.map(({ gain }, index) => index === truth.deadSegment ? 0 : 1 / gain));
    set(layout.CHANNEL_BASELINE, channels.map(({ baseline }) => baseline));
    set(layout.CHANNEL_DELAY, channels.map(({ delayNs }) => delayNs / SAMPLE_NS));
    const clockOffset = truth.clockOffsetNs / SAMPLE_NS;
    this.#crystals[id] = { id, status, clockOffset, frame: 0, frameTime: -Infinity, frameStart: 0 };
  }

  /** `number` keys its random numbers. Each deposit's segment becomes the one that really collects its charge. */
  digitise(decay: TruthView, number: number): void {
    const first = this.#firstDeposit, count = decay.depositCount;
    for (let index = count - 1; index >= 0; index--) {
      const { crystal } = decay.deposit(index);
      this.#nextDeposit[index] = first[crystal];
      first[crystal] = index;
    }
    for (let index = 0; index < count; index++) {
      const { crystal } = decay.deposit(index);
      if (first[crystal] < 0) continue;
      this.#pulse(this.#crystals[crystal], decay, number);
      first[crystal] = -1;
    }
  }

  /** Of the earliest frame that has not been taken. */
  get nextTimestamp(): number {
    return this.#frames.size > 0 ? this.#frames.time : Infinity;
  }

  /** The offset in `data` of the earliest frame. It holds until the next `digitise`. */
  take(): number {
    const frame = this.#frames.rank | 0;
    this.#frames.pop();
    this.#freeFrames.push(frame);
    return frame;
  }

  #prepareFrame(at: number): number {
    const frame = this.#view.moveTo(this.data, at);
    frame.setU32(adf.KEY_LENGTH, FRAME_BYTES);
    frame.setU32(adf.KEY_ID, rawFrame.id);
    rawFrame.initialise!(frame, RAW_SAMPLES);
    for (let core = 0; core < adf.CORES; core++) frame.core(core).time = TRIGGER_SAMPLE;
    return at;
  }

  #pulse(crystal: Crystal, decay: TruthView, number: number): void {
    const kernel = this.#kernel, { seed, jitterNs, threshold } = this.settings, { id } = crystal;
    // In samples from the decay's timestamp, by the crystal's clock.
    const arrival = decay.time / SAMPLE_NS + crystal.clockOffset, time = decay.timestamp + arrival;
    const jitter = kernel.beginPulse(this.#records + id * RECORD_BYTES, time, seed, number, id) * jitterNs / SAMPLE_NS;
    for (let index = this.#firstDeposit[id]; index >= 0; index = this.#nextDeposit[index]) {
      const deposit = decay.deposit(index);
      deposit.segment = kernel.deposit(deposit.x, deposit.y, deposit.z, deposit.energy);
    }

    const delay = time - crystal.frameTime, startInLast = crystal.frameStart + delay;
    if (delay < ENERGY_FILTER_SAMPLES) kernel.addToFrame(crystal.frame, startInLast, delay);
    if (startInLast >= RAW_SAMPLES && kernel.coreAmplitude() >= threshold) {
      const trigger = Math.round(
        arrival + Math.max(-GREATEST_JITTER_SAMPLES, Math.min(GREATEST_JITTER_SAMPLES, jitter)),
      );
      const frame = this.#view.moveTo(this.data, this.#freeFrames.pop()!);
      frame.eventNumber = decay.eventNumber;
      frame.timestamp = decay.timestamp + trigger;
      frame.crystal = id;
      frame.crystalStatus = crystal.status;
      crystal.frame = frame.offset;
      crystal.frameTime = time;
      crystal.frameStart = TRIGGER_SAMPLE + arrival - trigger;
      kernel.writeFrame(frame.offset, crystal.frameStart);
      this.#frames.push(frame.timestamp, id * 2 ** 32 + frame.offset);
    }
    kernel.endPulse();
  }
}
