// Decides whether something that comes at random has changed its rate.

/** The log of a likelihood ratio. Chance reaches it less than once in e^20 tests, which is 5 x 10^8. */
const EVIDENCE = 20;
/** A block is tested once it holds this many counts, or should. */
export const BLOCK_COUNTS = 150;

interface Sample {
  count: number;
  /** Whatever the count should grow with, such as time. */
  exposure: number;
}

export interface Rules {
  /** A change by less than this factor is none. */
  tolerance: number;
  /** Of a block. */
  leastExposure?: number;
  /** The usual rate is that of this many blocks: the latest if it `follows`, else the first. */
  blocks: number;
  follows?: boolean;
}

const term = (count: number, expected: number): number => count > 0 ? count * Math.log(count / expected) : 0;

/** Against the rate of `now` being `ratio` times that of `usual`. Given their sum, the two counts are binomial. */
function evidence(now: Sample, usual: Sample, ratio: number): number {
  const sum = now.count + usual.count, share = ratio * now.exposure / (ratio * now.exposure + usual.exposure);
  return term(now.count, sum * share) + term(usual.count, sum * (1 - share));
}

const empty = (): Sample => ({ count: 0, exposure: 0 });

export class Steadiness {
  /** While the rate is not the usual one, its ratio to that. */
  change?: number;
  #usual = empty();
  #block = empty();
  #blocks = 0;
  #quiet = 0;

  constructor(private readonly rules: Rules) {}

  /** The exposure since the last count, if that is too long for chance; else 0. */
  get silence(): number {
    const count = this.#usual.count + this.#block.count, quiet = this.#quiet;
    const exposure = this.#usual.exposure + Math.max(0, this.#block.exposure - quiet);
    return exposure > 0 && evidence({ count: 0, exposure: quiet }, { count, exposure }, 1) > EVIDENCE ? quiet : 0;
  }

  /** Returns whether a block has ended. */
  add(count: number, exposure: number): boolean {
    const block = this.#block, usual = this.#usual;
    block.count += count, block.exposure += exposure;
    this.#quiet = count > 0 ? 0 : this.#quiet + exposure;
    const expected = usual.exposure > 0 ? usual.count * block.exposure / usual.exposure : 0;
    if (Math.max(block.count, expected) < BLOCK_COUNTS || block.exposure <= (this.rules.leastExposure ?? 0)) {
      return false;
    }
    const ratio = expected > 0 ? block.count / expected : 1, factor = Math.max(ratio, 1 / ratio);
    const { tolerance } = this.rules;
    // A change ends only well inside the tolerance, so that an alarm does not flicker.
    if (factor <= (this.change === undefined ? tolerance : Math.sqrt(tolerance))) {
      this.change = undefined;
      this.#learn(block);
    } else if (this.change !== undefined || evidence(block, usual, ratio > 1 ? tolerance : 1 / tolerance) > EVIDENCE) {
      this.change = ratio;
    } else return false; // In doubt the block grows.
    this.#block = empty();
    return true;
  }

  /** What comes from now on is the usual. */
  forget(): void {
    this.#usual = empty(), this.#block = empty(), this.#blocks = this.#quiet = 0, this.change = undefined;
  }

  #learn(block: Sample): void {
    const { blocks, follows } = this.rules, usual = this.#usual, isFull = this.#blocks++ >= blocks;
    if (isFull && !follows) return;
    const kept = isFull ? 1 - 1 / blocks : 1;
    usual.count = kept * usual.count + block.count, usual.exposure = kept * usual.exposure + block.exposure;
  }
}
