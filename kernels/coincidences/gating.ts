// How far a set of gamma rays meets the energy gates.
//
// Unfolding an event into tuples counts a gamma ray once for each way in which the others meet the gates, which puts
// spikes in a spectrum. Here it counts once if they meet them in any way. Side bands enter as negative probabilities: a
// gamma ray in a band "is" its line with probability -scale, and the weight is the "probability" that each gate has a
// gamma ray of its own. For one gate that is 1 - prod(1 - w). Being linear in each gamma ray, it cancels a flat
// background at any fold.
import { fail } from "../../runtime/sdk/errors.ts";
import { MOST_FOLD } from "./block.ts";
import { type Gate, holds, type Line, overlap } from "./syntax.ts";

const MOST_GATES = 4;

/** The bits of a float that are dropped to look it up. That leaves steps of a thousandth. */
const COARSE_SHIFT = 13;

const coarseOf = (value: number): number => new Uint32Array(Float32Array.of(value).buffer)[0] >>> COARSE_SHIFT;

/** With a bit for each gate that has it. */
type SharedLine = Line & { gates: number };

function distinctLines(gates: Gate[]): SharedLine[] {
  const lines = new Map<string, SharedLine>();
  gates.forEach((gate, index) => {
    for (const line of gate) {
      const key = JSON.stringify([line.peak, line.bands.toSorted((a, b) => a.from - b.from)]);
      lines.set(key, { ...line, gates: (lines.get(key)?.gates ?? 0) | 1 << index });
    }
  });
  for (const line of lines.values()) {
    const { peak, bands } = line;
    if (bands.length > 0 && [...lines.values()].some((other) => other !== line && overlap(peak, other.peak))) {
      fail(`two gates overlap at ${peak.from}..${peak.to} keV: give both the same window and the same side bands`);
    }
  }
  return [...lines.values()];
}

/**
 * A state is the family of the sets of gates that the gamma rays so far can meet together, a bit for each set. Gives the
 * state that follows each, by the gates that one more gamma ray meets. The first state is the start and the last has met
 * all, and none leads to an earlier one.
 */
function transitionsFor(gateCount: number): number[][] {
  const sets = 1 << gateCount, families = new Set([1]);
  function after(family: number, gates: number): number {
    let grown = family;
    for (let set = 0; set < sets; set++) {
      for (let gate = 1; gate < sets; gate <<= 1) if (family >> set & 1 && gates & gate) grown |= 1 << (set | gate);
    }
    return grown;
  }
  const each = (family: number): number[] => Array.from({ length: sets }, (_, gates) => after(family, gates));
  for (const family of families) for (const next of each(family)) families.add(next);
  const states = [...families].sort((a, b) => a - b);
  return states.map((family) => each(family).map((next) => states.indexOf(next)));
}

/** A share of one state's probability goes to another. */
interface Move {
  from: number;
  to: number;
  share: number;
}

/** What a gamma ray of this energy does. Later states move first, so that nothing moves twice. */
function movesAt(energy: number, lines: SharedLine[], transitions: number[][]): Move[] {
  const peaks = lines.reduce((all, { peak, gates }) => holds(peak, energy) ? all | gates : all, 0);
  const inBands = lines.filter(({ bands }) => bands.some((band) => holds(band, energy)));
  const options = [[peaks, 1], ...inBands.map(({ gates, scale }) => [gates, -scale])];
  return transitions.flatMap((next, from) => options.map(([gates, share]) => ({ from, to: next[gates], share })))
    .filter(({ from, to }) => from !== to).reverse();
}

export class Gating {
  readonly gateCount: number;
  /** By the coarse value of an energy: a bit for each gate that has a window near it. */
  readonly near: Uint8Array = new Uint8Array(2 ** (32 - COARSE_SHIFT));

  /** The event's gamma rays that are in a window. */
  readonly marked: Int32Array = new Int32Array(MOST_FOLD);
  markedCount = 0;

  /** The windows' edges cut the energies into stretches. This is where each stretch ends. */
  #ends: Float64Array;
  /** By the coarse value of an energy: its stretch, or one before. */
  #stretchNear = new Uint16Array(this.near.length);
  #markedStretches = new Int32Array(MOST_FOLD);
  /** Stretch s has the moves from #firstMove[s] up to the next one's. */
  #firstMove: Int32Array;
  #from: Uint8Array;
  #to: Uint8Array;
  #shares: Float64Array;
  #chances: Float64Array;

  constructor(gates: Gate[]) {
    if (gates.length > MOST_GATES) fail(`there are ${gates.length} gates, over the limit of ${MOST_GATES}`);
    this.gateCount = gates.length;
    const lines = distinctLines(gates), transitions = transitionsFor(gates.length);
    const windows = lines.flatMap(({ peak, bands, gates }) => [peak, ...bands].map((window) => ({ ...window, gates })));
    const ends = this.#ends = Float64Array.from(new Set([...windows.flatMap(({ from, to }) => [from, to]), Infinity]))
      .sort();
    for (const { from, to, gates } of windows.sort((a, b) => a.from - b.from)) {
      if (from < 0) fail(`a gate starts at ${from} keV, below 0`);
      const stretch = ends.indexOf(from);
      for (let key = coarseOf(Math.abs(from)), last = coarseOf(to); key <= last; key++) {
        if (this.near[key] === 0) this.#stretchNear[key] = stretch;
        this.near[key] |= gates;
      }
    }
    const moves = Array.from(ends, (_, stretch) => movesAt(ends[stretch - 1], lines, transitions)), all = moves.flat();
    let count = 0;
    this.#firstMove = Int32Array.from([0, ...moves.map(({ length }) => count += length)]);
    this.#from = Uint8Array.from(all, ({ from }) => from), this.#to = Uint8Array.from(all, ({ to }) => to);
    this.#shares = Float64Array.from(all, ({ share }) => share);
    this.#chances = new Float64Array(transitions.length);
  }

  /** Lists the events that may meet every gate, and returns how many. `bits` are those of the energies. */
  findCandidates(starts: Uint32Array, bits: Uint32Array, candidates: Int32Array): number {
    const { near } = this, all = (1 << this.gateCount) - 1;
    let count = 0;
    for (let event = 0, gamma = 0; event < starts.length - 1; event++) {
      let met = 0;
      for (const end = starts[event + 1]; gamma < end; gamma++) met |= near[bits[gamma] >>> COARSE_SHIFT];
      candidates[count] = event;
      count += +(met === all);
    }
    return count;
  }

  /** Finds those of an event's `count` gamma rays that are in a window. `marked` gives their places in `gammas`. */
  mark(gammas: Int32Array, count: number, energies: Float32Array, bits: Uint32Array): void {
    const { near, marked } = this, ends = this.#ends, firstMove = this.#firstMove;
    let nearby = 0, kept = 0;
    for (let i = 0; i < count; i++) marked[nearby] = i, nearby += +(near[bits[gammas[i]] >>> COARSE_SHIFT] !== 0);
    for (let m = 0; m < nearby; m++) {
      const gamma = gammas[marked[m]];
      let stretch = this.#stretchNear[bits[gamma] >>> COARSE_SHIFT];
      while (stretch < ends.length - 1 && energies[gamma] >= ends[stretch]) stretch++;
      marked[kept] = marked[m], this.#markedStretches[kept] = stretch;
      kept += +(firstMove[stretch] < firstMove[stretch + 1]);
    }
    this.markedCount = kept;
  }

  /** The weight of the marked gamma rays whose rank is at most `worst`. */
  weight(ranks: Uint8Array, worst: number): number {
    const { marked, markedCount } = this, chances = this.#chances, from = this.#from, to = this.#to;
    let usable = 0;
    for (let m = 0; m < markedCount; m++) usable += +(ranks[marked[m]] <= worst);
    if (usable < this.gateCount) return 0;
    for (let state = 0; state < chances.length; state++) chances[state] = +(state === 0);
    for (let m = 0; m < markedCount; m++) {
      if (ranks[marked[m]] > worst) continue;
      const stretch = this.#markedStretches[m], end = this.#firstMove[stretch + 1];
      for (let move = this.#firstMove[stretch], state = -1, before = 0; move < end; move++) {
        if (from[move] !== state) before = chances[state = from[move]];
        const moved = this.#shares[move] * before;
        chances[state] -= moved, chances[to[move]] += moved;
      }
    }
    return chances[chances.length - 1];
  }
}
