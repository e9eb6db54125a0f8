// Puts cuts and gates on blocks of events, and gives each single, pair or triple of gamma rays its weight.
import { fail } from "../../runtime/sdk/errors.ts";
import { type Axis, binOf } from "../../runtime/sdk/spectrum.ts";
import { type Block, Cursor, findQuantity, GAMMA_TIME, MOST_FOLD, type StoredQuantity } from "./block.ts";
import { Cut } from "./cuts.ts";
import { Gating } from "./gating.ts";
import { hasBands, holds, type Line, lineOf, readGate, reading } from "./syntax.ts";

/** As the user wrote them. */
export interface Conditions {
  /** Each needs a gamma ray of its own. */
  gates: string[];
  cuts: string[];
  time?: string;
  /** What times count from. Without it, they are differences between gamma rays. */
  reference?: string;
  /** The event builder's, in ns. */
  window?: number;
}

/** Where the weights go. */
export interface Tally {
  /** How many gamma rays make an entry; "times" asks for time differences in place of energies. */
  readonly takes: 1 | 2 | 3 | "times";
  readonly axis: Axis;
  /**
   * Adds a tuple for each index from `start` up to `end`: the member with that index, after as many of the bins `first`
   * and `second` as it takes. Tuples come once, in no order of energy. A bin of -1 is off the axis.
   */
  add(weights: Float64Array, bins: Int32Array, start: number, end: number, first: number, second: number): void;
}

/** A reference that needs no quantity: gamma.time counts from the event's timestamp. */
export const EVENT_REFERENCE = "event";

/** The ranks of a gamma ray's time. One that is being counted cannot meet a gate too, and so is TAKEN. */
const PROMPT = 0, RANDOM = 1, OUTSIDE = 2, TAKEN = 4;

function readTimeGate(text: string, hasReference: boolean): Line {
  const [line, ...more] = readGate(text, "ns"), { peak, bands } = line;
  if (more.length > 0) fail("it has one prompt window");
  if (hasReference) return line;
  if ((peak.from !== 0 && peak.from !== -peak.to) || bands.some(({ from }) => from < 0)) {
    fail("without a reference it holds the size of a time difference, as in 0..20 minus 100..400 ns");
  }
  return lineOf({ from: 0, to: peak.to }, bands);
}

/** Beyond the builder's window there are no chance coincidences to count, so too few would be taken off. */
function checkRandoms({ peak, bands }: Line, { reference, window }: Conditions): void {
  if (bands.length === 0) return;
  if (window === undefined) {
    fail(`random windows must lie inside the event builder's, which is not known here: give it as "window"`);
  }
  const edges = [peak, ...bands].flatMap(({ from, to }) => [from, to]), span = Math.max(...edges) - Math.min(...edges);
  // Another frame may come before or after a gamma ray.
  const room = reference === undefined || reference.toLowerCase() === EVENT_REFERENCE ? window : 2 * window;
  if (span > room) fail(`its windows span ${span} ns, but events built within ${window} ns hold only ${room} ns`);
}

/** Whether weights other than 1 may come of them. */
export const subtracts = ({ gates, time = "" }: Conditions): boolean => [...gates, time].some(hasBands);

export class Sort {
  /** The quantities that a block must have. */
  readonly needs: string[];
  events = 0;
  /** Those in which a tuple had a weight. */
  eventsUsed = 0;

  #gating: Gating;
  #cuts: Cut[];
  #time?: Line;
  #hasReference: boolean;
  #reference?: StoredQuantity;
  #candidates = new Int32Array(0);

  // The event at hand.
  #count = 0;
  #gammas = new Int32Array(MOST_FOLD);
  #bins = new Int32Array(MOST_FOLD);
  #times = new Float64Array(MOST_FOLD);
  #ranks = new Uint8Array(MOST_FOLD);
  #isMarked = new Uint8Array(MOST_FOLD);
  #isUsed = false;
  #hasRandoms = false;
  /** The weight that each gamma ray has alone, and as the last member of the tuple at hand. */
  #alone = new Float64Array(MOST_FOLD);
  #weights = new Float64Array(MOST_FOLD);

  constructor(conditions: Conditions, readonly energy: string, stored: StoredQuantity[], readonly tally: Tally) {
    const { gates, cuts, time, reference } = conditions;
    this.#gating = new Gating(gates.map((gate) => reading("gate", gate, (text) => readGate(text, "keV"))));
    this.#cuts = cuts.map((cut) => reading("cut", cut, (text) => new Cut(text, stored)));
    this.#hasReference = reference !== undefined;
    if (time !== undefined) this.#time = reading("time gate", time, (text) => readTimeGate(text, this.#hasReference));
    if (time !== undefined && tally.takes !== "times") {
      reading("time gate", time, () => checkRandoms(this.#time!, conditions));
    }
    if (reference !== undefined && reference.toLowerCase() !== EVENT_REFERENCE) {
      const { name, unit, ofGammas } = this.#reference = findQuantity(reference, stored);
      if (unit !== "ns" || ofGammas) fail(`${name} cannot be the reference, which is a frame type or an event's time`);
    }
    if (tally.takes === "times" && gates.length > 0) fail("a spectrum of times takes cuts, and no gates");
    if (tally.takes !== "times" && this.#hasReference && !this.#time) fail("a reference needs a time gate");
    this.needs = [
      energy,
      ...this.#time || tally.takes === "times" ? [GAMMA_TIME] : [],
      ...[...this.#cuts.flatMap(({ quantities }) => quantities), this.#reference].flatMap((used) => used?.name ?? []),
    ];
  }

  add(block: Block): void {
    const { starts } = block, energies = block.gammas.get(this.energy)!, gammas = this.#gammas, gating = this.#gating;
    const bits = new Uint32Array(energies.buffer, energies.byteOffset, energies.length);
    const times = this.needs.includes(GAMMA_TIME) ? block.gammas.get(GAMMA_TIME) : undefined;
    const sieves = this.#cuts.map((cut) => cut.sieveFor(block)), { takes } = this.tally;
    const reference = this.#reference && new Cursor(block.loose.get(this.#reference.name)!);
    const leastFold = gating.gateCount + (takes === "times" ? 1 : takes);
    if (this.#candidates.length < starts.length) this.#candidates = new Int32Array(2 * starts.length);
    const candidates = this.#candidates, candidateCount = gating.findCandidates(starts, bits, candidates);
    this.events += starts.length - 1;

    for (let candidate = 0; candidate < candidateCount; candidate++) {
      const event = candidates[candidate], start = starts[event];
      let count = starts[event + 1] - start;
      for (let i = 0; i < count; i++) gammas[i] = start + i;
      for (let cut = 0; cut < sieves.length && count >= leastFold; cut++) count = sieves[cut](event, gammas, count);
      reference?.moveTo(event);
      if (count < leastFold || (reference && reference.first === reference.end)) continue;
      this.#count = count, this.#isUsed = false;
      if (times) this.#loadTimes(times, reference ? reference.column.values[reference.first] : 0);
      if (takes === "times") this.#countTimes();
      else {
        gating.mark(gammas, count, energies, bits);
        if (gating.markedCount >= gating.gateCount) this.#loadBins(energies), this.#countTuples(takes);
      }
      if (this.#isUsed) this.eventsUsed++;
    }
  }

  /** Pairs and triples take their times from their earliest member, so the gamma rays are put in order for them. */
  #loadTimes(stored: Float32Array, origin: number): void {
    const gammas = this.#gammas, times = this.#times, sorts = !this.#hasReference && this.tally.takes !== 1;
    for (let i = 0; i < this.#count; i++) {
      const gamma = gammas[i], time = stored[gamma] - origin;
      let at = i;
      for (; sorts && at > 0 && times[at - 1] > time; at--) times[at] = times[at - 1], gammas[at] = gammas[at - 1];
      times[at] = time, gammas[at] = gamma;
    }
  }

  #loadBins(energies: Float32Array): void {
    const { marked, markedCount } = this.#gating, { axis } = this.tally;
    for (let i = 0; i < this.#count; i++) {
      this.#bins[i] = binOf(axis, energies[this.#gammas[i]]), this.#ranks[i] = PROMPT, this.#isMarked[i] = 0;
    }
    for (let m = 0; m < markedCount; m++) this.#isMarked[marked[m]] = 1;
  }

  #countTimes(): void {
    const count = this.#count, times = this.#times, weights = this.#weights, bins = this.#bins;
    for (let origin = 0; origin < (this.#hasReference ? 1 : count); origin++) {
      for (let i = 0; i < count; i++) {
        bins[i] = binOf(this.tally.axis, this.#hasReference ? times[i] : times[i] - times[origin]);
        weights[i] = +(this.#hasReference || i !== origin);
      }
      this.#give(weights, 0, 0, 0);
    }
  }

  #rankOf(time: number): number {
    const { peak, bands } = this.#time!;
    if (holds(peak, time)) return PROMPT;
    for (let band = 0; band < bands.length; band++) if (holds(bands[band], time)) return RANDOM;
    return OUTSIDE;
  }

  /** False if all the gamma rays are prompt with each other, so that none needs ranks of its own. */
  #isSpread(): boolean {
    let earliest = Infinity, latest = -Infinity;
    for (let i = 0; i < this.#count; i++) {
      earliest = Math.min(earliest, this.#times[i]), latest = Math.max(latest, this.#times[i]);
    }
    return !(latest - earliest < this.#time!.peak.to);
  }

  /** Ranks those that can meet a gate by their time from gamma ray `anchor`, and says whether any rank has changed. */
  #rankMarkedAround(anchor: number): boolean {
    const { marked, markedCount } = this.#gating, times = this.#times, ranks = this.#ranks;
    let changed = false;
    for (let m = 0; m < markedCount; m++) {
      const i = marked[m], rank = this.#rankOf(Math.abs(times[i] - times[anchor]));
      if (rank !== ranks[i]) ranks[i] = rank, changed = true;
    }
    return changed;
  }

  /**
   * The weight of a tuple whose worst rank is `rank`, and whose members are TAKEN. What the random windows add to the
   * prompt one, they add by chance; so that much is taken off, to scale.
   */
  #weight(rank: number): number {
    const scale = this.#time?.scale ?? 0, narrow = rank === PROMPT ? this.#gating.weight(this.#ranks, PROMPT) : 0;
    return scale === 0 || !this.#hasRandoms
      ? narrow
      : narrow - scale * (this.#gating.weight(this.#ranks, RANDOM) - narrow);
  }

  #weightWith(member: number, rank: number): number {
    this.#ranks[member] |= TAKEN;
    const weight = this.#weight(rank);
    this.#ranks[member] &= ~TAKEN;
    return weight;
  }

  /** Weighs each gamma ray from `start` on as the last member of a tuple, whose others have the rank `worst`. */
  #weighLast(weights: Float64Array, start: number, worst: number): Float64Array {
    const ranks = this.#ranks, ifPrompt = this.#weight(worst), ifRandom = this.#hasRandoms ? this.#weight(RANDOM) : 0;
    for (let i = start; i < this.#count; i++) {
      weights[i] = ranks[i] === PROMPT ? ifPrompt : ranks[i] === RANDOM ? ifRandom : 0;
    }
    for (let m = 0; m < this.#gating.markedCount; m++) {
      const i = this.#gating.marked[m];
      if (i >= start && ranks[i] < OUTSIDE) weights[i] = this.#weightWith(i, ranks[i] | worst);
    }
    return weights;
  }

  #weighSpreadSingles(weights: Float64Array): Float64Array {
    for (let i = 0, usual = 0; i < this.#count; i++) {
      if (this.#rankMarkedAround(i) || i === 0) usual = this.#weight(PROMPT);
      weights[i] = this.#isMarked[i] ? this.#weightWith(i, PROMPT) : usual;
    }
    return weights;
  }

  #countTuples(size: number): void {
    const count = this.#count, ranks = this.#ranks, times = this.#times;
    const isSpread = this.#time !== undefined && !this.#hasReference && this.#isSpread();
    this.#hasRandoms = isSpread || this.#hasReference;
    if (this.#hasReference) { for (let i = 0; i < count; i++) ranks[i] = this.#rankOf(times[i]); }
    if (!isSpread) this.#weighLast(this.#alone, 0, PROMPT);
    if (size === 1) return this.#give(isSpread ? this.#weighSpreadSingles(this.#weights) : this.#alone, 0, 0, 0);
    for (let i = 0; i <= count - size; i++) {
      if (isSpread) {
        this.#rankMarkedAround(i);
        for (let later = i; later < count; later++) ranks[later] = this.#rankOf(times[later] - times[i]);
        this.#weighLast(this.#alone, i + 1, PROMPT);
      }
      if (size === 2) this.#countAfter(i, i);
      else for (let j = i + 1; j < count - 1; j++) this.#countAfter(i, j);
    }
  }

  /** Counts the tuples that start with gamma rays i and j, which are one and the same for a pair. */
  #countAfter(i: number, j: number): void {
    const ranks = this.#ranks, worst = ranks[i] | ranks[j];
    if (worst >= OUTSIDE) return;
    if (worst === PROMPT && !this.#isMarked[i] && !this.#isMarked[j]) return this.#give(this.#alone, j + 1, i, j);
    ranks[i] |= TAKEN, ranks[j] |= TAKEN;
    this.#give(this.#weighLast(this.#weights, j + 1, worst), j + 1, i, j);
    ranks[i] &= ~TAKEN, ranks[j] &= ~TAKEN;
  }

  #give(weights: Float64Array, start: number, i: number, j: number): void {
    while (start < this.#count && weights[start] === 0) start++;
    if (start === this.#count) return;
    this.#isUsed = true;
    this.tally.add(weights, this.#bins, start, this.#count, this.#bins[i], this.#bins[j]);
  }
}
