// Ranges and polygons on named quantities. One that names a quantity of gamma rays picks gamma rays; others pick events.
import { type Block, Cursor, findQuantity, type StoredQuantity } from "./block.ts";
import { holds, readCorners, reading, readWindow, splitCut, type Window } from "./syntax.ts";

/** Keeps, in place, those of an event's `count` gamma rays that pass, and returns how many. */
export type Sieve = (event: number, gammas: Int32Array, count: number) => number;

export const quantitiesInCut = (text: string): string[] => reading("cut", text, splitCut).quantities;

/** By the even-odd rule. Of two polygons that share an edge, just one holds a point on it. */
function isInside(xs: number[], ys: number[], x: number, y: number): boolean {
  let inside = false;
  for (let i = 0, j = xs.length - 1; i < xs.length; j = i++) {
    if (ys[i] > y === ys[j] > y) continue;
    const low = ys[i] < ys[j] ? i : j, high = i + j - low;
    if (x < xs[low] + (y - ys[low]) * (xs[high] - xs[low]) / (ys[high] - ys[low])) inside = !inside;
  }
  return inside;
}

export class Cut {
  /** Any quantity of gamma rays comes first. */
  readonly quantities: StoredQuantity[];
  /** Of the first quantity: the range, or how far the polygon reaches. */
  #window: Window;
  #corners?: [firsts: number[], seconds: number[]];

  constructor(text: string, stored: StoredQuantity[]) {
    const cut = splitCut(text), named = this.quantities = cut.quantities.map((name) => findQuantity(name, stored));
    if ("range" in cut) {
      this.#window = readWindow(cut.range, named[0].unit);
      return;
    }
    const corners = this.#corners = readCorners(cut.corners, named.map(({ unit }) => unit));
    if (named[1].ofGammas && !named[0].ofGammas) named.reverse(), corners.reverse();
    this.#window = { from: Math.min(...corners[0]), to: Math.max(...corners[0]) };
  }

  /** Events must be given to it in rising order. */
  sieveFor(block: Block): Sieve {
    const [first, second = first] = this.quantities;
    const cursor = ({ name }: StoredQuantity): Cursor => new Cursor(block.loose.get(name)!);
    if (!first.ofGammas) return this.#ofEvents(cursor(first), cursor(second));
    const values = block.gammas.get(first.name)!;
    if (!this.#corners) return this.#rangeOfGammas(values);
    return second.ofGammas
      ? this.#ofGammas(values, block.gammas.get(second.name)!)
      : this.#ofGammasAgainst(values, cursor(second));
  }

  #holds(first: number, second: number): boolean {
    const corners = this.#corners;
    return holds(this.#window, first) && (!corners || isInside(corners[0], corners[1], first, second));
  }

  /** Without branches, which the values would make unpredictable. */
  #rangeOfGammas(values: Float32Array): Sieve {
    const window = this.#window;
    return (_, gammas, count) => {
      const { from, to } = window;
      let kept = 0;
      for (let i = 0; i < count; i++) {
        const value = values[gammas[kept] = gammas[i]];
        kept += +(value >= from) & +(value < to);
      }
      return kept;
    };
  }

  #ofGammas(xs: Float32Array, ys: Float32Array): Sieve {
    return (_, gammas, count) => {
      let kept = 0;
      for (let i = 0; i < count; i++) {
        const gamma = gammas[kept] = gammas[i];
        kept += +this.#holds(xs[gamma], ys[gamma]);
      }
      return kept;
    };
  }

  #ofGammasAgainst(xs: Float32Array, y: Cursor): Sieve {
    return (event, gammas, count) => {
      y.moveTo(event);
      let kept = 0;
      for (let i = 0; i < count; i++) {
        let at = y.first;
        while (at < y.end && !this.#holds(xs[gammas[i]], y.column.values[at])) at++;
        if (at < y.end) gammas[kept++] = gammas[i];
      }
      return kept;
    };
  }

  /** Values are paired as in the histogram on which the polygon was drawn. */
  #ofEvents(x: Cursor, y: Cursor): Sieve {
    const xs = x.column, ys = y.column, byFrame = xs.type === ys.type, byPart = byFrame && xs.parts === ys.parts;
    return (event, _, count) => {
      x.moveTo(event), y.moveTo(event);
      for (let i = x.first; i < x.end; i++) {
        for (let j = byPart ? i : y.first; j < (byPart ? i + 1 : y.end); j++) {
          if ((!byFrame || xs.frames[i] === ys.frames[j]) && this.#holds(xs.values[i], ys.values[j])) return count;
        }
      }
      return 0;
    };
  }
}
