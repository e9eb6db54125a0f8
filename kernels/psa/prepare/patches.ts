// Covers a segment's signals with Gaussian patches, fitted to simulated hits.
import { TRAPPING_TERMS } from "../../basis/file.ts";
import { bell, type Random } from "../../common/random.ts";
import { AXES, COMPONENTS, PATCHES } from "../layout.ts";
import { addScaled, type Algebra, dot, Matrix, release } from "./algebra.ts";
import { DELAY_SAMPLES, type Subspace } from "./components.ts";
import type { Points } from "./points.ts";

const SIMULATED_HITS = 12288, CLUSTERED_HITS = 4096, CLUSTERING_ROUNDS = 6;
/** Gamma rays come from the front, and thin out with depth. */
const ATTENUATION_MM = 45;
/** The share of hits that are two interactions. */
const DOUBLE_SHARE = 0.3;
/** The second interaction is the nearest of up to this many random points. */
const MOST_PARTNERS = 200;
/** In clustering, a millimetre counts like this much of a coefficient, so that a patch is compact in space too. */
const COEFFICIENT_PER_MM = 0.05;
/** The least variance of a patch, and the least in proportion to its greatest, keep the kernel's numbers finite. */
const LEAST_VARIANCE = 1e-7, LEAST_VARIANCE_RATIO = 1e-4;
/** The prior rises from this at a segment's middle to 1 at this share of the mean squared distance from it. */
const MIDDLE_FAVOUR = 0.05, RIM_START = 0.75;
const LANES = 4;

/** A simulated hit is its coefficients, then these. */
export const PLACE = COMPONENTS, DELAY = PLACE + 3, TRAPPING = DELAY + 1;
const COLUMNS = TRAPPING + TRAPPING_TERMS;

export interface Patch {
  share: number;
  /** [column of a simulated hit]. */
  mean: Float32Array;
  /** [axis][component], orthonormal. */
  axes: Matrix;
  /** [axis][column of a simulated hit]. */
  covariances: Matrix;
  /** Along each axis. */
  variances: number[];
  /** The mean variance of the other directions. */
  rest: number;
  /** The variance of the position, in mm^2. */
  spread: number;
}

function simulateHits(points: Points, { coefficients, strays }: Subspace, random: Random): Matrix {
  const { count, position, trapping } = points, hits = new Matrix(SIMULATED_HITS, COLUMNS), { values } = hits;
  const anyPoint = (): number => Math.floor(random.between(0, count));
  const depths = position.filter((_, index) => index % 3 === 2), front = depths.reduce((a, b) => Math.min(a, b));
  const survivals = depths.map((depth) => Math.exp((front - depth) / ATTENUATION_MM)), sizes = strays.map(() => 0);
  const deposit = (at: number, point: number, share: number): void => {
    addScaled(values, at, coefficients.values, COMPONENTS * point, COMPONENTS, share);
    for (let stray = 0; stray < strays.length; stray++) {
      addScaled(values, at, strays[stray].values, COMPONENTS * point, COMPONENTS, share * sizes[stray]);
    }
    addScaled(values, at + PLACE, position, 3 * point, 3, share);
    addScaled(values, at + TRAPPING, trapping, TRAPPING_TERMS * point, TRAPPING_TERMS, share);
  };
  const partnerOf = (point: number): number => {
    let nearest = anyPoint();
    for (let tries = MOST_PARTNERS ** random.between(0, 1); tries > 1.5; tries--) {
      const other = anyPoint();
      if (points.squaredDistance(point, other) < points.squaredDistance(point, nearest)) nearest = other;
    }
    return nearest;
  };

  for (let at = 0; at < values.length; at += COLUMNS) {
    let point = anyPoint();
    while (random.between(0, 1) > survivals[point]) point = anyPoint();
    for (let stray = 0; stray < sizes.length; stray++) sizes[stray] = bell(random);
    const secondShare = random.between(0, 1) < DOUBLE_SHARE ? random.between(0, 0.5) : 0;
    deposit(at, point, 1 - secondShare);
    if (secondShare > 0) deposit(at, partnerOf(point), secondShare);
    values[at + DELAY] = DELAY_SAMPLES * sizes[0];
  }
  return hits;
}

function nearestCentres(features: Matrix, centres: Matrix, algebra: Algebra): Uint8Array {
  const product = algebra.product(features, centres.transposed()), overlaps = product.values;
  const nearest = new Uint8Array(features.rows);
  const norms = new Float32Array(PATCHES).map((_, patch) =>
    dot(centres.row(patch), 0, centres.row(patch), 0, COLUMNS) / 2
  );
  for (let hit = 0; hit < features.rows; hit++) {
    let least = Infinity, best = 0;
    for (let patch = 0; patch < PATCHES; patch++) {
      const distance = norms[patch] - overlaps[PATCHES * hit + patch];
      if (distance < least) least = distance, best = patch;
    }
    nearest[hit] = best;
  }
  release(product);
  return nearest;
}

/** k-means. Returns the hits of each cluster, and uses `hits` up. */
function cluster(hits: Matrix, algebra: Algebra): Matrix[] {
  const features = new Matrix(hits.rows, COLUMNS);
  for (let at = 0; at < hits.values.length; at += COLUMNS) {
    addScaled(features.values, at, hits.values, at, COMPONENTS, 1);
    addScaled(features.values, at + PLACE, hits.values, at + PLACE, 3, COEFFICIENT_PER_MM);
  }
  const sizesOf = (nearest: Uint8Array): Uint32Array =>
    nearest.reduce((sizes, patch) => (sizes[patch]++, sizes), new Uint32Array(PATCHES));
  let centres = features.firstRows(PATCHES);
  for (let round = 0; round < CLUSTERING_ROUNDS; round++) {
    const nearest = nearestCentres(features.firstRows(CLUSTERED_HITS), centres, algebra), sizes = sizesOf(nearest);
    const { values } = centres = new Matrix(PATCHES, COLUMNS);
    nearest.forEach((patch, hit) =>
      addScaled(values, COLUMNS * patch, features.values, COLUMNS * hit, DELAY, 1 / sizes[patch])
    );
  }
  const nearest = nearestCentres(features, centres, algebra), sizes = sizesOf(nearest);
  const clusters = Array.from(sizes, (size) => new Matrix(size, COLUMNS));
  nearest.forEach((patch, hit) =>
    addScaled(clusters[patch].values, COLUMNS * --sizes[patch], hits.values, COLUMNS * hit, COLUMNS, 1)
  );
  release(hits, features);
  return clusters;
}

/** The leading rows and columns of a matrix. */
function corner(matrix: Matrix, rows: number, columns: number): Matrix {
  const result = new Matrix(rows, columns);
  for (let row = 0; row < rows; row++) result.row(row).set(matrix.row(row).subarray(0, columns));
  return result;
}

function fitPatch(hits: Matrix, algebra: Algebra): Patch {
  const mean = hits.centre(), covariance = algebra.crossProduct(hits, hits);
  for (let index = 0; index < COLUMNS * COLUMNS; index++) covariance.values[index] /= hits.rows;
  const diagonalSum = (first: number, end: number): number =>
    first < end ? covariance.at(first, first) + diagonalSum(first + 1, end) : 0;

  const ofSignals = corner(covariance, COMPONENTS, COMPONENTS);
  const axes = algebra.principalAxes(ofSignals, corner(hits, Math.min(AXES, hits.rows), COMPONENTS));
  const allAxes = new Matrix(AXES, COMPONENTS);
  allAxes.values.set(axes.values);
  const covariances = algebra.product(allAxes, covariance.firstRows(COMPONENTS));
  const variances = Array.from(
    { length: AXES },
    (_, axis) => dot(allAxes.row(axis), 0, covariances.row(axis), 0, COMPONENTS),
  );
  const unexplained = variances.reduce((left, variance) => left - variance, diagonalSum(0, COMPONENTS));
  const rest = Math.max(
    unexplained / (COMPONENTS - AXES),
    LEAST_VARIANCE,
    LEAST_VARIANCE_RATIO * Math.max(...variances),
  );
  return {
    share: hits.rows / SIMULATED_HITS,
    mean,
    axes: allAxes,
    covariances,
    variances: variances.map((variance) => Math.max(variance, rest)),
    rest,
    spread: diagonalSum(PLACE, DELAY),
  };
}

/** Estimates from noisy signals crowd towards a segment's middle. A prior that leans outwards evens that out. */
function favourRim(patches: Patch[]): Patch[] {
  const average = (value: (patch: Patch) => number): number =>
    patches.reduce((sum, patch) => sum + patch.share * value(patch), 0);
  const [x, y, z] = [0, 1, 2].map((axis) => average(({ mean }) => mean[PLACE + axis]));
  const outwardness = ({ mean }: Patch): number =>
    Math.hypot(mean[PLACE] - x, mean[PLACE + 1] - y, mean[PLACE + 2] - z) ** 2;
  const usual = average(outwardness) + LEAST_VARIANCE;
  const favour = (patch: Patch): number => Math.min(1, MIDDLE_FAVOUR + outwardness(patch) / (RIM_START * usual));
  return patches.map((patch) => ({ ...patch, share: patch.share * favour(patch) }));
}

/** The kernel takes two candidates from each lane, so each patch goes to the lane that has the fewest near it. */
function dealIntoLanes(patches: Patch[]): (Patch | undefined)[] {
  const lanes: Patch[][] = Array.from({ length: LANES }, () => []);
  const closeness = (a: Patch, b: Patch): number => {
    let squares = LEAST_VARIANCE;
    for (let index = 0; index < COMPONENTS; index++) squares += (a.mean[index] - b.mean[index]) ** 2;
    return 1 / (squares * squares);
  };
  for (const patch of patches.toSorted((a, b) => a.mean[0] - b.mean[0])) {
    const crowding = (lane: Patch[]): number => lane.reduce((sum, other) => sum + closeness(patch, other), 0);
    const open = lanes.filter((lane) => lane.length < PATCHES / LANES), crowds = open.map(crowding);
    open[crowds.indexOf(Math.min(...crowds))].push(patch);
  }
  return Array.from({ length: PATCHES }, (_, index) => lanes[index % LANES][Math.floor(index / LANES)]);
}

/** In the kernel's order. A cluster that came out empty leaves a gap. */
export function findPatches(
  points: Points,
  subspace: Subspace,
  algebra: Algebra,
  random: Random,
): (Patch | undefined)[] {
  const clusters = cluster(simulateHits(points, subspace, random), algebra);
  return dealIntoLanes(favourRim(clusters.filter(({ rows }) => rows > 0).map((hits) => fitPatch(hits, algebra))));
}
