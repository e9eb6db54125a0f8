// Prepares a basis for method subspace, in the layout of layout.ts.
import { SEGMENTS } from "../../../runtime/adf/layout.ts";
import type { Basis } from "../../basis/file.ts";
import { seededRandom } from "../../common/random.ts";
import * as layout from "../layout.ts";
import { Algebra, dot, Matrix } from "./algebra.ts";
import { findSubspace, inRuns, type Subspace } from "./components.ts";
import { findPatches, type Patch, PLACE, TRAPPING } from "./patches.ts";
import { Points } from "./points.ts";

const { AXES, COMPONENTS, PATCHES, TILE_INPUTS, TILE_OUTPUTS } = layout;

/** A hit may lie half a grid step beyond the outermost points. */
const MARGIN_MM = 1;
/** The most that one fit may move the start. */
const MOST_DELAY_SAMPLES = 2;
/** The logarithm of the share of a patch that only fills a gap. */
const IMPOSSIBLE = -1e9;

const fixed = (value: number): number =>
  Math.max(-32767, Math.min(32767, Math.round(value * 2 ** layout.FRACTION_BITS)));
const sumOfSquares = (values: Float32Array): number => dot(values, 0, values, 0, values.length);

/** One segment's part of the prepared basis. */
class SegmentWriter {
  #data: DataView;

  constructor(prepared: Uint8Array, segment: number) {
    this.#data = new DataView(prepared.buffer, layout.SEGMENT_BYTES * segment, layout.SEGMENT_BYTES);
  }

  subspace({ runs, channels, projection, expansion }: Subspace): void {
    this.#matrix(layout.SEGMENT_PROJECTION, projection);
    const mask = channels.reduce((bits, channel) => bits | 1n << BigInt(channel), 0n);
    this.#data.setBigUint64(layout.SEGMENT_CHANNELS, mask, true);
    this.#floats(layout.SEGMENT_MEAN, inRuns(expansion, runs).row(COMPONENTS));
    const byRun = new Matrix(runs.length, layout.RUN_BINS * COMPONENTS, projection.values);
    this.#floats(layout.SEGMENT_RUN_STRENGTHS, runs.map((_, run) => sumOfSquares(byRun.row(run)) / COMPONENTS));
    runs.forEach((place, run) => this.#data.setUint8(layout.SEGMENT_RUNS + run, place));
  }

  /** `link` is the other segment's expansion, projected on this one's components. */
  link(other: number, link: Matrix): void {
    const at = layout.SEGMENT_LINKS + layout.LINK_BYTES * other, matrix = link.firstRows(COMPONENTS);
    this.#matrix(at + layout.LINK_MATRIX, matrix);
    this.#floats(at + layout.LINK_MEAN, link.row(COMPONENTS));
    this.#floats(at + layout.LINK_STRENGTH, [sumOfSquares(matrix.values) / COMPONENTS]);
  }

  patches(patches: (Patch | undefined)[]): void {
    const centres = new Matrix(PATCHES, layout.RANKED_COMPONENTS), groups = PATCHES / TILE_OUTPUTS;
    const filler = { ...patches.find(Boolean)!, share: 0 };
    patches.forEach((patch, index) => {
      this.#patch(layout.SEGMENT_PATCHES + layout.PATCH_BYTES * index, patch ?? filler);
      centres.row(index).set((patch ?? filler).mean.subarray(0, centres.columns));
      const norm = Math.min(sumOfSquares(centres.row(index).map(fixed)) / 2, 2 ** 30);
      this.#data.setInt32(layout.SEGMENT_CENTRE_NORMS + 4 * index, norm & -groups | index / TILE_OUTPUTS, true);
    });
    this.#matrix(layout.SEGMENT_CENTRES, centres.transposed());
  }

  points(points: Points, coefficients: Matrix): void {
    const along = [0, 1, 2].map((axis) => points.position.filter((_, index) => index % 3 === axis).sort());
    this.#floats(layout.SEGMENT_LOWEST, [...along.map((sorted) => sorted[0] - MARGIN_MM), -MOST_DELAY_SAMPLES]);
    this.#floats(layout.SEGMENT_HIGHEST, [...along.map((sorted) => sorted.at(-1)! + MARGIN_MM), MOST_DELAY_SAMPLES]);
    const floats = new Float32Array(this.#data.buffer, this.#data.byteOffset);
    evenlySpread(points, layout.PAIR_POINTS).forEach((point, index) => {
      const at = layout.SEGMENT_POINTS + layout.POINT_BYTES * index;
      this.#shorts(at + layout.POINT_COEFFICIENTS, coefficients.row(point));
      points.describe(point, floats, at + layout.POINT_PLACE, at + layout.POINT_TRAPPING);
    });
  }

  #patch(at: number, { share, mean, axes, covariances, variances, rest, spread }: Patch): void {
    this.#shorts(at + layout.PATCH_CENTRE, mean.subarray(0, COMPONENTS));
    this.#floats(at + layout.PATCH_REST, [rest]);
    this.#floats(at + layout.PATCH_LOG_SHARE, [Math.max(Math.log(share), IMPOSSIBLE)]);
    this.#floats(at + layout.PATCH_SPREAD, [spread]);
    this.#matrix(at + layout.PATCH_PROJECTION, axes.transposed());
    this.#matrix(at + layout.PATCH_EXPANSION, axes);
    this.#floats(at + layout.PATCH_VARIANCES, variances);
    const rows = Array.from({ length: AXES }, (_, axis) => covariances.row(axis));
    this.#floats(at + layout.PATCH_LEVERS, rows.map((row) => sumOfSquares(row.subarray(PLACE, PLACE + 3))));
    [mean, ...rows].forEach((row, index) => {
      this.#floats(at + layout.PATCH_PLACE + 16 * index, row.subarray(PLACE, PLACE + 4));
      this.#floats(at + layout.PATCH_TRAPPING + 16 * index, row.subarray(TRAPPING, TRAPPING + 4));
    });
  }

  #floats(at: number, values: ArrayLike<number>): void {
    for (let index = 0; index < values.length; index++) this.#data.setFloat32(at + 4 * index, values[index], true);
  }

  #shorts(at: number, values: Float32Array): void {
    for (let index = 0; index < values.length; index++) this.#data.setInt16(at + 2 * index, fixed(values[index]), true);
  }

  /** `matrix` is [input][output]. */
  #matrix(at: number, matrix: Matrix): void {
    for (let inputs = 0; inputs < matrix.rows; inputs += TILE_INPUTS) {
      for (let outputs = 0; outputs < matrix.columns; outputs += TILE_OUTPUTS) {
        for (let input = inputs; input < inputs + TILE_INPUTS; input += 2) {
          for (let output = outputs; output < outputs + TILE_OUTPUTS; output++, at += 4) {
            this.#data.setInt16(at, fixed(matrix.at(input, output)), true);
            this.#data.setInt16(at + 2, fixed(matrix.at(input + 1, output)), true);
          }
        }
      }
    }
  }
}

/** Each point is the farthest from those before it. */
function evenlySpread(points: Points, count: number): number[] {
  const distances = new Float32Array(points.count).fill(Infinity), chosen = [points.count >> 1];
  while (chosen.length < count) {
    const last = chosen[chosen.length - 1];
    let farthest = 0;
    for (let point = 0; point < points.count; point++) {
      const distance = points.squaredDistance(point, last);
      if (distance < distances[point]) distances[point] = distance;
      if (distances[point] > distances[farthest]) farthest = point;
    }
    chosen.push(farthest);
  }
  return chosen;
}

/**
 * Takes a basis's segments in order. `kernel` is the compiled PSA_KERNEL, and `progress` is called with 0 to 1.
 * The same basis always gives the same bytes.
 */
export function prepareSubspace(
  parts: Iterable<Basis>,
  kernel: WebAssembly.Module,
  progress?: (fraction: number) => void,
): Uint8Array {
  const prepared = new Uint8Array(SEGMENTS * layout.SEGMENT_BYTES), algebra = new Algebra(kernel);
  const segments = Array.from(parts, (basis, segment) => {
    const points = new Points(basis);
    const random = seededRandom(`segment ${segment}`), writer = new SegmentWriter(prepared, segment);
    const subspace = findSubspace(points, algebra, random), { runs, projection, expansion } = subspace;
    writer.subspace(subspace);
    writer.patches(findPatches(points, subspace, algebra, random));
    writer.points(points, subspace.coefficients);
    progress?.((segment + 1) / SEGMENTS);
    return { writer, runs, projection, expansion };
  });
  for (const { writer, runs, projection } of segments) {
    segments.forEach(({ expansion }, other) =>
      writer.link(other, algebra.product(inRuns(expansion, runs), projection))
    );
  }
  return prepared;
}
