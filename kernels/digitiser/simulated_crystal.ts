// The true constants of every simulated crystal. They follow from its id and its frames' crystal status alone, never
// from a seed or an option. So `calibration: simulated` needs no settings, and cannot be given the wrong ones:
// it calls `simulatedCrystal(frame.crystal, frame.crystalStatus)`. Actors that make a new frame copy the status.
import { CORES, SEGMENTS } from "../../runtime/adf/layout.ts";
import { seededRandom } from "../common/random.ts";
import { SECTORS, SLICES } from "../geometry/dimensions.ts";

export { RAW_SAMPLES, TRIGGER_SAMPLE } from "./layout.ts";

/** What the simulator's options can change about a crystal's calibration. */
export interface Condition {
  /** Equal gains, and no crosstalk or time offsets. */
  idealElectronics: boolean;
  deadSegment?: number;
  /** Typical mean free path of holes in the array, in mm; absent without neutron damage. */
  holePathMm?: number;
}

export interface SimulatedChannel {
  /** keV for each ADC count, of the energy field and of the samples alike. */
  gain: number;
  /** ADC counts under the samples. The energy field has no offset. */
  baseline: number;
  /** The time constant with which the preamplifier's output falls. The energy field is free of this fall. */
  decayNs: number;
  /** How much later than in the high-gain core a signal appears in this channel's trace. */
  delayNs: number;
}

export interface SimulatedCrystal {
  /** Segments 0-35, then the high-gain and the low-gain core. */
  channels: SimulatedChannel[];
  /** As in `xdir`: element [36 x hit + seen] is the share of segment `hit`'s energy that segment `seen` measures. */
  crosstalk: Float64Array;
  /** Its channel gives noise alone, and its charge still reaches the core and causes crosstalk. */
  deadSegment?: number;
  /** Mean free paths in mm, for the basis's trapping terms; Infinity without damage. */
  electronPathMm: number;
  holePathMm: number;
  /**
   * How late the crystal's clock is. An interaction at time t starts in the core's trace at the sample s for which
   * 10 ns x (timestamp + s - TRIGGER_SAMPLE) = t + clockOffsetNs.
   */
  clockOffsetNs: number;
}

// The crystal status: bits 15-13 mark a simulated frame, bit 12 ideal electronics, bits 11-6 hold the dead segment and
// bits 5-0 the damage. NONE in either of the last two fields means that there is none.
const MARK = 0b101, MARK_SHIFT = 13, IDEAL = 1 << 12, DEAD_SHIFT = 6, NONE = 63;

export const SHORTEST_HOLE_PATH_MM = 250;
export const LONGEST_HOLE_PATH_MM = 200_000;
const DAMAGE_STEPS_AN_OCTAVE = 6;
/** Neutrons make traps for holes, and few for electrons. */
const ELECTRON_OVER_HOLE_PATH = 10;

// Scales and spreads are those of the calibration files of real crystals.
const GAIN = 0.72, LOW_GAIN = 1.35, DECAY_NS = 46_500;
const CROSSTALK = -1.25e-3, NEIGHBOUR_CROSSTALK = 0.7e-3;
/** Crosstalk comes through the core, so a segment gets it in proportion to its capacitance to the core. */
const CAPACITANCE_BY_SLICE = [1.05, 0.6, 1.05, 1.2, 1.35, 1.5];

/** The crystal status of the frames of a crystal in this condition. Damage varies by a fifth between crystals. */
export function simulatedStatus(crystal: number, { idealElectronics, deadSegment, holePathMm }: Condition): number {
  const ownPath = (holePathMm ?? NaN) * seededRandom(`damage ${crystal}`).between(0.8, 1.2);
  const step = Math.round(DAMAGE_STEPS_AN_OCTAVE * Math.log2(ownPath / SHORTEST_HOLE_PATH_MM));
  const damage = holePathMm === undefined ? NONE : Math.min(NONE - 1, Math.max(0, step));
  return MARK << MARK_SHIFT | (idealElectronics ? IDEAL : 0) | (deadSegment ?? NONE) << DEAD_SHIFT | damage;
}

function shareAnEdge(a: number, b: number): boolean {
  const slices = Math.abs(a % SLICES - b % SLICES), sectors = Math.abs(Math.floor(a / SLICES) - Math.floor(b / SLICES));
  return slices + Math.min(sectors, SECTORS - sectors) === 1;
}

/** Undefined if `status` is not the simulator's: such frames need a real calibration. */
export function simulatedCrystal(crystal: number, status: number): SimulatedCrystal | undefined {
  const dead = status >> DEAD_SHIFT & NONE, damage = status & NONE;
  if (status >> MARK_SHIFT !== MARK || (dead >= SEGMENTS && dead !== NONE)) return undefined;
  const random = seededRandom(`electronics ${crystal}`), flaws = status & IDEAL ? 0 : 1;
  const within = (spread: number): number => flaws * random.between(-spread, spread);

  const channels = Array.from({ length: SEGMENTS + CORES }, (_, channel) => ({
    gain: (channel > SEGMENTS ? LOW_GAIN : GAIN) * (1 + within(0.04)),
    baseline: Math.round(1000 + within(600)),
    decayNs: DECAY_NS * (1 + within(0.08)),
    delayNs: channel < SEGMENTS ? within(15) : 0,
  }));
  const crosstalk = Float64Array.from({ length: SEGMENTS ** 2 }, (_, element) => {
    const hit = Math.floor(element / SEGMENTS), seen = element % SEGMENTS;
    if (hit === seen) return 1;
    const throughCore = CROSSTALK * CAPACITANCE_BY_SLICE[seen % SLICES] * (1 + within(0.1));
    return flaws && throughCore + (shareAnEdge(hit, seen) ? NEIGHBOUR_CROSSTALK : 0);
  });
  const holePathMm = damage === NONE ? Infinity : SHORTEST_HOLE_PATH_MM * 2 ** (damage / DAMAGE_STEPS_AN_OCTAVE);
  return {
    channels,
    crosstalk,
    deadSegment: dead === NONE ? undefined : dead,
    electronPathMm: ELECTRON_OVER_HOLE_PATH * holePathMm,
    holePathMm,
    clockOffsetNs: within(30),
  };
}
