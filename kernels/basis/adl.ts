// Takes in a basis of the collaboration's ADL library, as the pair of .npy files in which it circulates.
import { InputError } from "../../runtime/adf/error.ts";
import { SEGMENTS } from "../../runtime/adf/layout.ts";
import { CRYSTAL_LENGTH, CRYSTAL_RADIUS } from "../geometry/dimensions.ts";
import { type Basis, BASIS_CHANNELS } from "./file.ts";
import { CORE_LANE, LANES } from "./layout.ts";
import { SIGNAL_VALUES, type SignalSolver, sortedBasis } from "./mod.ts";
import {
  bytesOfType,
  MOST_HEADER_BYTES,
  npyValues,
  readNpy,
  readNpyHeader,
  type SeekableFile,
  shapeName,
  typeName,
} from "./npy.ts";

// Samples are 5 ns apart, and each holds the core and then the segments.
const SAMPLES = 121, START_SAMPLE = 10, SAMPLES_A_STEP = 2;
const STEPS = (SAMPLES - 1 - START_SAMPLE) / SAMPLES_A_STEP;
const MOST_POINTS = 500_000;
const SLACK_MM = 5;

class Signals {
  readonly points: number;
  /** From `first` to a point's last sample. */
  readonly samplesFrom: (point: number, first: number) => ArrayLike<number>;

  constructor({ name, size, read }: SeekableFile) {
    const { type, shape, fortranOrder, start } = readNpyHeader(read(0, Math.min(size, MOST_HEADER_BYTES)), size, name);
    if (shape.length !== 3 || shape[1] !== SAMPLES || shape[2] !== BASIS_CHANNELS) {
      const hint = shape.length === 2 ? "; give the signals first, then the positions" : "";
      throw new InputError(`${name} has shape ${shapeName(shape)}, not (points, ${SAMPLES}, ${BASIS_CHANNELS})${hint}`);
    }
    if (type[0] !== "f") throw new InputError(`${name} is ${typeName(type)}, but signals must be floats`);
    if (fortranOrder) throw new InputError(`${name} is in Fortran order; save numpy.ascontiguousarray of it`);
    this.points = shape[0];
    if (this.points < 1 || this.points > MOST_POINTS) {
      throw new InputError(`${name} has ${this.points} points; a basis may have from 1 to ${MOST_POINTS}`);
    }
    const sampleBytes = BASIS_CHANNELS * bytesOfType(type);
    this.samplesFrom = (point, first) =>
      npyValues(
        read(start + sampleBytes * (SAMPLES * point + first), sampleBytes * (SAMPLES - first)),
        type,
      ) as Float32Array;
  }
}

function readPositions({ name, size, read }: SeekableFile, points: number, unitMm: number): Float32Array {
  const { shape, type } = readNpyHeader(read(0, Math.min(size, MOST_HEADER_BYTES)), size, name);
  if (shapeName(shape) !== shapeName([points, 3]) || type[0] !== "f") {
    throw new InputError(
      `${name} is ${typeName(type)} of shape ${shapeName(shape)}, not floats of shape (${points}, 3)`,
    );
  }
  const position = Float32Array.from(readNpy(read(0, size), name) as Float32Array, (value) => value * unitMm);
  let furthest = 0;
  for (let point = 0; point < points; point++) {
    const [x, y, z] = position.subarray(3 * point), radius = Math.hypot(x, y);
    if (!(radius < CRYSTAL_RADIUS + SLACK_MM && z > -SLACK_MM && z < CRYSTAL_LENGTH + SLACK_MM)) {
      throw new InputError(
        `${name}: point ${point} at (${x}, ${y}, ${z}) mm is outside the crystal, whose front face is at z = 0`,
      );
    }
    furthest = Math.max(furthest, Math.hypot(radius, z));
  }
  if (furthest < CRYSTAL_RADIUS / 3) {
    const extent = `${furthest.toPrecision(2)} mm`;
    throw new InputError(`${name}: every point is within ${extent} of the origin; give the right --position-unit`);
  }
  return position;
}

/** Each point's net-charge segment, and the signs that make the core's and the segments' signals rise. */
function readEnds(signals: Signals, name: string): { segment: Uint8Array; coreSign: number; segmentSign: number } {
  const segment = new Uint8Array(signals.points);
  let coreMean = 0, segmentMean = 0;
  for (let point = 0; point < signals.points; point++) {
    const ends = signals.samplesFrom(point, SAMPLES - 1);
    let largest = 0;
    for (let other = 1; other < SEGMENTS; other++) {
      if (Math.abs(ends[1 + other]) > Math.abs(ends[1 + largest])) largest = other;
    }
    segment[point] = largest;
    // Values that are not numbers are refused later, with their point.
    coreMean += ends[0] / signals.points || 0;
    segmentMean += ends[1 + largest] / signals.points || 0;
  }
  if ([coreMean, segmentMean].some((mean) => Math.abs(Math.abs(mean) - 1) > 0.1)) {
    throw new InputError(
      `${name}: on average the first channel ends at ${coreMean.toPrecision(2)} and the largest other one at ` +
        `${segmentMean.toPrecision(2)}; the core must come first, and a full charge must be 1 or -1`,
    );
  }
  return { segment, coreSign: Math.sign(coreMean), segmentSign: Math.sign(segmentMean) };
}

/** `solver` adds the preamplifier's response and crosstalk. Positions count in `unitMm`. */
export function importAdl(
  signalFile: SeekableFile,
  positionFile: SeekableFile,
  unitMm: number,
  solver: SignalSolver,
  progress: (fraction: number) => void,
): Basis {
  const signals = new Signals(signalFile), position = readPositions(positionFile, signals.points, unitMm);
  const { segment, coreSign, segmentSign } = readEnds(signals, signalFile.name);
  const { basis, order } = sortedBasis(position, segment), { current } = solver;
  for (let point = 0; point < basis.points; point++) {
    const charge = signals.samplesFrom(order[point], START_SAMPLE);
    let sum = 0;
    for (let channel = 0; channel < BASIS_CHANNELS; channel++) {
      const [lane, sign] = channel === 0 ? [CORE_LANE, coreSign] : [channel - 1, segmentSign];
      for (let step = 0, before = 0; step < STEPS; step++) {
        const after = sign * charge[BASIS_CHANNELS * SAMPLES_A_STEP * (step + 1) + channel];
        current[LANES * step + lane] = after - before;
        sum += before = after;
      }
    }
    if (!Number.isFinite(sum)) throw new InputError(`${signalFile.name}: point ${order[point]} holds ${sum}`);
    basis.signal.set(solver.respond(basis.segment[point], STEPS), SIGNAL_VALUES * point);
    progress(point / basis.points);
  }
  return basis;
}
