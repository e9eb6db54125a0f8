// Trains the networks of method likelihood on fresh simulated events at every step.
import { loadKernel } from "../../../runtime/storage/kernels.ts";
import { type Random, seededRandom } from "../../common/random.ts";
import { A180, type Geometry, type Vector } from "../../geometry/mod.ts";
import { transportKernel } from "../../transport/mod.ts";
import { arrayTable, Tracker } from "../mod.ts";
import { NETWORKS, type Weights } from "../weights.ts";
import { type Errors, EventSource, withAnnihilations } from "./events.ts";

const trainingKernel = { entry: new URL("../assembly/training/index.ts", import.meta.url) };

const HITS_A_LESSON = 380;
const LESSONS_A_STEP = 3;
const GREATEST_RATE = 0.012;
/** The share of the steps over which the rate rises and the inputs' scales are found. */
const WARM_UP = 0.03;
/** Gamma rays with at least this score are kept, and so teach the ordering. */
const LEAST_SCORE = 0.2;
const FURTHEST_SOURCE_MM = 110;
const ERRORS: Errors[] = ["gaussian", "gaussian", "tailed", "rated"];

export interface Course {
  seed: number;
  steps: number;
  /** The one array to train for. Without it, the full array and parts of it. */
  geometry?: Geometry;
  /** The one source position to train for. Without it, the centre and places around it. */
  source?: Vector;
  report?(fraction: number): void;
}

class Pupil extends Tracker<{ beginTraining(seed: number): void; learn(rate: number, settles: boolean): void }> {
  begin(seed: number): void {
    this.useLikelihood([], LEAST_SCORE);
    this.kernel.beginTraining(seed);
  }

  learn(rate: number, settles: boolean): void {
    this.kernel.learn(rate, settles);
  }

  get weights(): Weights {
    return NETWORKS.map((_, network) => this.weightsOf(network).slice());
  }
}

/** The full array most often; else the first clusters of it, as it is being built, with some crystals out of use. */
function usualArrays(random: Random): Geometry[] {
  const partial = (crystals: number, working: number): Geometry =>
    A180.map((placement, id) => id < crystals && random.between(0, 1) < working ? placement : undefined);
  const parts = [[15, 1], [30, 0.9], [45, 1], [45, 0.85], [90, 0.95], [135, 0.9]];
  return [...Array(10).fill(A180), ...parts.map(([crystals, working]) => partial(crystals, working))];
}

function anySource(random: Random): Vector {
  const reach = random.between(0, 1) < 0.6 ? 0 : random.between(0, FURTHEST_SOURCE_MM);
  return [random.between(-0.3, 0.3) * reach, random.between(-0.3, 0.3) * reach, random.between(-1.3, 0.7) * reach];
}

/** The same course always gives the same weights. */
export async function train({ seed, steps, geometry, source, report }: Course): Promise<Weights> {
  const random = seededRandom(`tracking course ${seed}`), transport = (await loadKernel(transportKernel)).module;
  const pick = <Item>(items: Item[]): Item => items[Math.floor(random.between(0, items.length))];
  const arrays = (geometry ? [geometry] : usualArrays(random)).map((array) => ({
    table: arrayTable(array),
    events: new EventSource(transport, array, Math.floor(random.between(0, 2 ** 32))),
  }));
  const pupil = new Pupil((await loadKernel(trainingKernel)).module);
  pupil.begin(seed);
  for (let step = 0; step < steps; step++) {
    for (let lesson = 0; lesson < LESSONS_A_STEP; lesson++) {
      const { table, events } = pick(arrays), position = source ?? anySource(random);
      const conditions = { source: position, errors: pick(ERRORS), cascade: withAnnihilations };
      const { batch, offsets } = events.draw(HITS_A_LESSON, conditions);
      pupil.setArray(table);
      pupil.setEmitter(position, [0, 0, 0]);
      pupil.track(batch, offsets);
    }
    const done = step / steps;
    pupil.learn(GREATEST_RATE * Math.min(done / WARM_UP, 1 - done), done > WARM_UP);
    report?.((step + 1) / steps);
  }
  return pupil.weights;
}
