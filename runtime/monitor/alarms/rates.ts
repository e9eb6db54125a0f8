// Each crystal's rate and the array's, second by second of the data's own time.
import { crystalName, layout } from "../../adf/mod.ts";
import type { CrystalStatus } from "../api.ts";
import type { Finding } from "./alarms.ts";
import { type Rules, Steadiness } from "./steadiness.ts";

const { CRYSTALS } = layout;
const TOLERANCE = 1.5;
const LEAST_SECONDS = 2;
/** A rate that has lasted this long is the usual one. */
const NEW_NORMAL_SECONDS = 300;
/** After a longer gap the clock is taken to have jumped. */
const MOST_GAP_SECONDS = 1000;
/** A crystal that has given nothing is silent when half of the others have given this many. */
const FRAMES_OF_OTHERS = 500;
const RATE_SECONDS = 3;

const IN_TIME: Rules = { tolerance: TOLERANCE, leastExposure: LEAST_SECONDS, blocks: 100, follows: true };
const NOTHING = new Uint32Array(CRYSTALS + 1);

/** Says nothing more of a change once that has lasted. */
class Rate extends Steadiness {
  #changedFor = 0;

  addSecond(count: number, exposure = 1): void {
    this.add(count, exposure);
    this.#changedFor = this.change && !this.silence ? this.#changedFor + 1 : 0;
    if (this.#changedFor > NEW_NORMAL_SECONDS) this.forget();
  }
}

interface Crystal {
  inTime: Rate;
  /** When the beam changes, the rate does and the share does not. */
  share: Rate;
}

const inWords = (ratio: number): string =>
  `the rate has ${ratio < 1 ? "fallen" : "risen"} to ${Math.round(100 * ratio)} % of the usual`;

export class Rates {
  #frames = new Float64Array(CRYSTALS);
  #pending = new Map<number, Uint32Array>();
  #recent: Uint32Array[] = [];
  #judged = new Float64Array(CRYSTALS);
  #judgedSeconds = 0;
  #last?: number;
  #crystals = new Map<number, Crystal>();
  #array = new Rate(IN_TIME);

  /** The topology names the `expected` crystals. */
  constructor(private readonly expected: number[]) {}

  get crystals(): CrystalStatus[] {
    const recent = this.#recent;
    return Array.from(this.#frames, (frames, id) => {
      const rate = recent.reduce((sum, second) => sum + second[id] / recent.length, 0);
      return { id, name: crystalName(id), frames, rate };
    }).filter(({ id, frames }) => frames > 0 || this.expected.includes(id));
  }

  /** The usual frames a second of the busiest crystal, which are no more than the array's events. */
  get leastEventRate(): number {
    return Math.max(...this.#judged) / Math.max(1, this.#judgedSeconds);
  }

  add(seconds: Map<number, Uint32Array>): void {
    for (const [second, counts] of seconds) {
      const sums = this.#pending.get(second);
      for (let id = 0; id < CRYSTALS; id++) this.#frames[id] += counts[id];
      if (sums) counts.forEach((count, id) => sums[id] += count);
      else if (second > (this.#last ?? -Infinity)) this.#pending.set(second, counts);
    }
  }

  /** Judges the seconds before `end`, which must be whole, and yields after each. */
  *advance(end: number): Generator<void> {
    const due = [...this.#pending.keys()].filter((second) => second < end).sort((a, b) => a - b);
    for (const next of [...due, end]) {
      // The first second is only part of one.
      const isFirst = this.#last === undefined || next - this.#last > MOST_GAP_SECONDS;
      if (!isFirst) { while (this.#last! + 1 < next) this.#last!++, yield this.#judge(NOTHING); }
      if (next === end) return;
      const counts = this.#pending.get(this.#last = next)!;
      this.#pending.delete(next);
      if (!isFirst) yield this.#judge(counts);
    }
  }

  findings(): Finding[] {
    const array = this.#array, found: Finding[] = [];
    const judge = (subject: string, { silence, change }: Rate, share?: Rate): void => {
      if (silence >= LEAST_SECONDS && (!share || share.silence)) {
        found.push({ kind: "silent_crystal", subject, text: `no frames for ${silence} s` });
      } else if (change && (!share || share.change !== undefined)) {
        found.push({ kind: "rate_change", subject, text: inWords(change) });
      }
    };
    judge("array", array);
    for (const [id, { inTime, share }] of this.#crystals) judge(crystalName(id), inTime, share);
    const absent = this.expected.filter((id) => this.#frames[id] === 0);
    const busy = absent.length > 0 ? this.#judged.filter((frames) => frames >= FRAMES_OF_OTHERS).length : 0;
    if (busy === 0 || 2 * busy < this.#crystals.size) return found;
    const text = "no frames since the run began";
    return [...found, ...absent.map((id): Finding => ({ kind: "silent_crystal", subject: crystalName(id), text }))];
  }

  #judge(counts: Uint32Array): void {
    if (this.#recent.push(counts) > RATE_SECONDS) this.#recent.shift();
    this.#judgedSeconds++;
    let all = 0;
    for (let id = 0; id < CRYSTALS; id++) {
      all += counts[id], this.#judged[id] += counts[id];
      if (counts[id] === 0 || this.#crystals.has(id)) continue;
      this.#crystals.set(id, { inTime: new Rate(IN_TIME), share: new Rate({ ...IN_TIME, leastExposure: 0 }) });
    }
    for (const [id, { inTime, share }] of this.#crystals) {
      inTime.addSecond(counts[id]);
      share.addSecond(counts[id], all - counts[id]);
    }
    // An event may fire every crystal, so the array's frames are not independent; this many of them are.
    this.#array.addSecond(all / Math.max(1, this.expected.length, this.#crystals.size));
  }
}
