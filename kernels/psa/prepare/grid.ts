// Lays a basis out for the classic searches.
import { type Basis, BASIS_CHANNELS } from "../../basis/file.ts";
import * as layout from "../layout.ts";
import { Points, Resampler } from "./points.ts";

const LATTICE_MM = 6, TOLERANCE_MM = 0.1;

/** A point of the coarse lattice, and the points that are tried if it is the best of those. */
interface Cell {
  point: number;
  neighbours: number[];
}

/** The first cell is at the segment's middle. */
function latticeOf({ count, position }: Points): Cell[] {
  const points = Array.from({ length: count }, (_, point) => point), axes = [0, 1, 2];
  const placeOf = (point: number): number[] => axes.map((axis) => position[3 * point + axis]);
  const farthestAxis = (point: number, [x, y, z]: number[]): number =>
    Math.max(
      Math.abs(position[3 * point] - x),
      Math.abs(position[3 * point + 1] - y),
      Math.abs(position[3 * point + 2] - z),
    );
  const mean = axes.map((axis) => points.reduce((sum, point) => sum + position[3 * point + axis], 0) / count);
  const middle = points.reduce((best, point) => farthestAxis(point, mean) < farthestAxis(best, mean) ? point : best);

  const cells: Cell[] = [], reached = new Set<number>();
  const addCell = (point: number): void => {
    const place = placeOf(point),
      near = points.filter((other) => farthestAxis(other, place) < LATTICE_MM + TOLERANCE_MM);
    for (const other of near) reached.add(other);
    cells.push({ point, neighbours: near.filter((other) => other !== point) });
  };
  const isOnLattice = (point: number): boolean =>
    axes.every((axis) => {
      const steps = (position[3 * point + axis] - position[3 * middle + axis]) / LATTICE_MM;
      return Math.abs(steps - Math.round(steps)) * LATTICE_MM < TOLERANCE_MM;
    });
  addCell(middle);
  for (const point of points) if (point !== middle && isOnLattice(point)) addCell(point);
  // A thin corner of a segment may lie beyond the reach of every lattice point.
  for (const point of points) if (!reached.has(point)) addCell(point);
  return cells;
}

/** Gives room in the kernel's memory. Each call voids the views of the rooms before. */
type Reserve = (bytes: number) => Uint8Array;

/** Returns the address of the first point. */
function writePoints(points: Points, reserve: Reserve): number {
  const { buffer, byteOffset } = reserve(layout.GRID_POINT_BYTES * points.count), { basis } = points;
  const floats = new Float32Array(buffer), shorts = new Int16Array(buffer);
  const trace = new Float32Array(layout.COMPARED_SAMPLES);
  const resampler = new Resampler(basis, trace.length, -layout.COMPARED_LEAD_SAMPLES, 1, [layout.STEPS_PER_CHARGE]);
  for (let point = 0, pointAt = byteOffset; point < points.count; point++, pointAt += layout.GRID_POINT_BYTES) {
    points.describe(point, floats, pointAt + layout.GRID_POINT_PLACE, pointAt + layout.GRID_POINT_TRAPPING);
    for (let channel = 0, at = (pointAt + layout.GRID_POINT_SIGNAL) / 2; channel < BASIS_CHANNELS; channel++) {
      resampler.apply(points.signal, (BASIS_CHANNELS * point + channel) * basis.samples, trace, 0);
      for (let sample = 0; sample < trace.length; sample++) shorts[at++] = Math.round(trace[sample]);
    }
  }
  return byteOffset;
}

/** Takes a basis's segments in order, and returns the address of the prepared basis. */
export function prepareGrid(segments: Iterable<Basis>, reserve: Reserve): number {
  const put = (words: number[]): number => {
    const { buffer, byteOffset } = reserve(4 * words.length);
    new Uint32Array(buffer, byteOffset).set(words);
    return byteOffset;
  };
  const grids = Array.from(segments, (basis) => {
    const points = new Points(basis), first = writePoints(points, reserve);
    const addressOf = (point: number): number => first + layout.GRID_POINT_BYTES * point;
    // The words of a cell and of a grid, in the order of layout.ts.
    const cells = latticeOf(points).map((
      cell,
    ) => [addressOf(cell.point), put(cell.neighbours.map(addressOf)), cell.neighbours.length]);
    return [first, points.count, put(cells.flat()), cells.length];
  });
  return put(grids.flat());
}
