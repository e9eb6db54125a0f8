// Lays a basis out for the classic searches.
import { type Basis, BASIS_CHANNELS } from "../../basis/file.ts";
import * as layout from "../layout.ts";
import { aligned } from "../memory.ts";
import { type Points, pointsBySegment, Resampler } from "./points.ts";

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

/** `reserve` gives room for so many bytes. Returns that room's offset. `name` is for messages. */
export function prepareGrid(basis: Basis, name: string, reserve: (bytes: number) => Uint8Array): number {
  const segments = pointsBySegment(basis, name), lattices = segments.map(latticeOf);
  let cellAt = layout.GRID_BYTES * segments.length, listAt = cellAt + layout.CELL_BYTES * lattices.flat().length;
  let pointAt = aligned(lattices.flat().reduce((end, { neighbours }) => end + 4 * neighbours.length, listAt));
  const { buffer, byteOffset } = reserve(pointAt + layout.GRID_POINT_BYTES * basis.points);
  const words = new Uint32Array(buffer, byteOffset), floats = new Float32Array(buffer, byteOffset);
  const shorts = new Int16Array(buffer, byteOffset), trace = new Float32Array(layout.COMPARED_SAMPLES);
  const resampler = new Resampler(basis, trace.length, -layout.COMPARED_LEAD_SAMPLES, 1, [layout.STEPS_PER_CHARGE]);

  segments.forEach((points, segment) => {
    const grid = layout.GRID_BYTES * segment, firstPoint = pointAt;
    const addressOf = (point: number): number => firstPoint + layout.GRID_POINT_BYTES * point;
    words[(grid + layout.GRID_POINTS) / 4] = firstPoint;
    words[(grid + layout.GRID_POINT_COUNT) / 4] = points.count;
    words[(grid + layout.GRID_CELLS) / 4] = cellAt;
    words[(grid + layout.GRID_CELL_COUNT) / 4] = lattices[segment].length;
    for (const { point, neighbours } of lattices[segment]) {
      words[(cellAt + layout.CELL_POINT) / 4] = addressOf(point);
      words[(cellAt + layout.CELL_NEIGHBOURS) / 4] = listAt;
      words[(cellAt + layout.CELL_NEIGHBOUR_COUNT) / 4] = neighbours.length;
      words.set(neighbours.map(addressOf), listAt / 4);
      cellAt += layout.CELL_BYTES;
      listAt += 4 * neighbours.length;
    }
    for (let point = 0; point < points.count; point++, pointAt += layout.GRID_POINT_BYTES) {
      points.describe(point, floats, pointAt + layout.GRID_POINT_PLACE, pointAt + layout.GRID_POINT_TRAPPING);
      for (let channel = 0, at = (pointAt + layout.GRID_POINT_SIGNAL) / 2; channel < BASIS_CHANNELS; channel++) {
        resampler.apply(points.signal, (BASIS_CHANNELS * point + channel) * basis.samples, trace, 0);
        for (let sample = 0; sample < trace.length; sample++) shorts[at++] = Math.round(trace[sample]);
      }
    }
  });
  return byteOffset;
}
