// A bad network, for tests.
import { type Random, seededRandom } from "../../kernels/common/random.ts";
import { Datagram } from "../../runtime/storage/net/datagram.ts";
import type { Incidents } from "../../runtime/storage/net/incidents.ts";

const MOST_OVERTAKERS = 32;

export interface Chances {
  loss: number;
  reordering: number;
  duplication: number;
  seed: number;
}

export class Faults {
  /** The data's first sending has numbers of its own, so that the seed alone decides which datagrams are hit. */
  #first: Random;
  #other: Random;
  #delayed: { datagram: Datagram; until: number }[] = [];
  #spare: Datagram[] = [];
  #passed = 0;

  constructor(private readonly chances: Chances, private readonly incidents: Incidents) {
    this.#first = seededRandom(`first ${chances.seed}`), this.#other = seededRandom(`other ${chances.seed}`);
  }

  /** What arrives of them, and of those held back earlier. It is valid until the next call. */
  apply(datagrams: Datagram[], firstTime: boolean): Datagram[] {
    const { loss, reordering, duplication } = this.chances, random = firstTime ? this.#first : this.#other;
    if (loss + reordering + duplication === 0) return datagrams;
    const arriving: Datagram[] = [], released: Datagram[] = [], { incidents } = this;
    for (const datagram of datagrams) {
      if (random.between(0, 1) < loss) incidents.count("datagrams dropped on purpose");
      else if (random.between(0, 1) < reordering) {
        const copy = (this.#spare.pop() ?? new Datagram()).copy(datagram.bytes, datagram.length);
        this.#delayed.push({ datagram: copy, until: this.#passed + random.between(0, MOST_OVERTAKERS) });
        incidents.count("datagrams delayed on purpose");
      } else {
        arriving.push(datagram);
        if (random.between(0, 1) < duplication) {
          arriving.push(datagram), incidents.count("datagrams doubled on purpose");
        }
      }
      for (let index = this.#delayed.length - 1; index >= 0; index--) {
        if (this.#delayed[index].until >= this.#passed) continue;
        const [{ datagram: late }] = this.#delayed.splice(index, 1);
        arriving.push(late), released.push(late);
      }
      this.#passed++;
    }
    this.#spare.push(...released);
    return arriving;
  }
}
