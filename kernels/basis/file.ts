// A signal basis and its file, a NumPy archive (.npz). docs/basis.md describes the arrays.
import crc32 from "crc-32";
import { Zip, type ZipInputFile } from "fflate";
import { InputError } from "../../runtime/adf/error.ts";
import { SEGMENTS } from "../../runtime/adf/layout.ts";
import { npyHeader, type NpyType, type SeekableFile, shapeName, typeName } from "./npy.ts";
import { type NpzArray, openNpz, ZIP_DEFLATED, ZIP_STORED } from "./npz.ts";

/** The segments, then the core. */
export const BASIS_CHANNELS = SEGMENTS + 1;
/** Core electron, core hole, segment electron, segment hole. */
export const TRAPPING_TERMS = 4;

/** The signals of unit charges at points in one crystal. The points are sorted by segment. */
export interface Basis {
  points: number;
  samples: number;
  /** [point][x, y, z], in mm in the crystal's frame. */
  position: Float32Array;
  /** [point]: the segment that collects the charge. */
  segment: Uint8Array;
  /** [point][channel][sample], the preamplifier's response included. */
  signal: Int16Array;
  /** [point][term]: negative lengths in mm, so that measured / true energy = 1 + the sum of term / mean free path. */
  trapping?: Float32Array;
  /** Signal x scale is 1 for the full charge. */
  scale: number;
  stepNs: number;
  /** The sample at which the charge starts to drift. */
  t0Sample: number;
}

/** All of a basis but its signals, which are 99 % of it. */
type Outline = Omit<Basis, "signal">;

/** Far beyond any crystal. */
const LIMITS_MM = { position: 200, trapping: 1e6 };

function checkOutline(outline: Outline, name: string): void {
  const { points, samples, segment, scale, stepNs, t0Sample } = outline;
  const refuse = (fault: string): never => {
    throw new InputError(`${name}: ${fault}`);
  };
  if (points === 0) refuse("the basis has no points");
  if (!(scale > 0 && scale < Infinity)) refuse(`scale is ${scale}, not a positive number`);
  if (!(stepNs > 0 && stepNs < Infinity)) refuse(`step_ns is ${stepNs}, not a positive number`);
  if (!(t0Sample >= 0 && t0Sample < samples)) refuse(`t0_sample is ${t0Sample}, outside the ${samples} samples`);
  for (const array of ["position", "trapping"] as const) {
    const values = outline[array] ?? new Float32Array(), limit = LIMITS_MM[array];
    const at = values.findIndex((value) => !(Math.abs(value) <= limit)),
      point = Math.floor(at * points / values.length);
    if (at >= 0) refuse(`the ${array} of point ${point} holds ${values[at]}, which is not within ${limit} mm`);
  }
  for (let point = 0; point < points; point++) {
    if (segment[point] >= SEGMENTS) refuse(`point ${point} is in segment ${segment[point]}; segments run from 0 to 35`);
    if (segment[point] < segment[point - 1]) {
      refuse(
        `the points must be sorted by segment, but point ${point} is in ${segment[point]}, after ${segment[point - 1]}`,
      );
    }
  }
}

/** The sum, over the points, of where the signal of the point's own segment ends. */
function netChargeOf({ segment, signal, samples, scale }: Basis): number {
  return scale * segment.reduce((sum, own, point) => sum + signal[(point * BASIS_CHANNELS + own + 1) * samples - 1], 0);
}

function checkNetCharge(mean: number, name: string): void {
  if (Math.abs(mean - 1) <= 0.25) return;
  throw new InputError(
    `${name}: the signals of the points' own segments end at ${mean.toPrecision(3)} on average, not near 1; ` +
      "check scale, and that the channels are segments 0 to 35 and then the core",
  );
}

/** Throws unless the basis is one that a search can use. */
export function checkBasis(basis: Basis, name: string): void {
  checkOutline(basis, name);
  checkNetCharge(netChargeOf(basis) / basis.points, name);
}

/** Reads and checks the outline. `nextSignals` then reads those of so many more points. */
function openBasis(file: SeekableFile): { outline: Outline; nextSignals(points: number): Int16Array } {
  const { name } = file, mark = String.fromCharCode(...file.read(0, Math.min(2, file.size)));
  if (mark !== "PK") {
    const hint = mark === "\x93N" ? `; "agaflow basis import" takes in a pair of .npy files` : "";
    throw new InputError(`${name} is not a signal basis, which is a NumPy archive (.npz)${hint}`);
  }
  const find = openNpz(file);
  /** A word in `wanted` stands for any size. */
  const open = (key: string, types: NpyType[], wanted: (number | string)[]): NpzArray => {
    const array = find(key);
    if (!array) throw new InputError(`${name} is not a signal basis: it has no array "${key}"`);
    const { shape, type } = array.header;
    const fits = wanted.every((size, axis) => typeof size === "string" || size === shape[axis]);
    if (!fits || wanted.length !== shape.length) {
      throw new InputError(`${name}: "${key}" has shape ${shapeName(shape)}, not ${shapeName(wanted)}`);
    }
    if (!types.includes(type)) {
      throw new InputError(`${name}: "${key}" is ${typeName(type)}, not ${typeName(types[0])}`);
    }
    return array;
  };
  const signal = open("signal", ["i2"], ["points", BASIS_CHANNELS, "samples"]);
  const [points, , samples] = signal.header.shape;
  const floats = (key: string, columns: number): Float32Array =>
    new Float32Array(open(key, ["f4", "f8"], [points, columns]).next(points * columns) as Float32Array);
  const scalar = (key: string): number => Number(open(key, ["f4", "f8", "i4", "i8"], []).next(1)[0]);
  const outline: Outline = {
    points,
    samples,
    position: floats("position", 3),
    segment: open("segment", ["u1"], [points]).next(points) as Uint8Array,
    ...find("trapping") && { trapping: floats("trapping", TRAPPING_TERMS) },
    scale: scalar("scale"),
    stepNs: scalar("step_ns"),
    t0Sample: scalar("t0_sample"),
  };
  checkOutline(outline, name);
  return { outline, nextSignals: (count) => signal.next(count * BASIS_CHANNELS * samples) as Int16Array };
}

/** `name` is for messages. The basis keeps no hold on `bytes`. */
export function readBasis(bytes: Uint8Array, name: string): Basis {
  const read = (offset: number, length: number): Uint8Array => bytes.subarray(offset, offset + length);
  const { outline, nextSignals } = openBasis({ name, size: bytes.length, read });
  const basis = { ...outline, signal: nextSignals(outline.points) };
  checkNetCharge(netChargeOf(basis) / basis.points, name);
  return basis;
}

/**
 * Each segment's points as a basis of their own, valid until the next, so that the 200 MB of signals are never in
 * memory together. A fault in the signals may be found only just before the last.
 */
export function* readSegments(file: SeekableFile): Generator<Basis> {
  const { outline, nextSignals } = openBasis(file);
  let netCharge = 0;
  for (let segment = 0; segment < SEGMENTS; segment++) {
    const first = outline.segment.indexOf(segment), end = outline.segment.lastIndexOf(segment) + 1;
    if (first < 0) throw new InputError(`${file.name}: the basis has no point in segment ${segment}`);
    const part: Basis = {
      ...outline,
      points: end - first,
      position: outline.position.subarray(3 * first, 3 * end),
      segment: outline.segment.subarray(first, end),
      signal: nextSignals(end - first),
      trapping: outline.trapping?.subarray(TRAPPING_TERMS * first, TRAPPING_TERMS * end),
    };
    netCharge += netChargeOf(part);
    if (end === outline.points) checkNetCharge(netCharge / outline.points, file.name);
    yield part;
    (part.signal.buffer as ArrayBuffer).transfer(0); // Frees it sooner than the garbage collector would.
  }
}

/** Compresses one piece of a raw deflate stream, ending on a whole byte. */
export type Deflate = (piece: Uint8Array, isLast: boolean) => Uint8Array;

const PIECE_BYTES = 1 << 22;

/** Without `deflate` the arrays are stored as they are. */
export function writeBasis(basis: Basis, deflate?: Deflate): Uint8Array {
  const { points, samples } = basis, pieces: Uint8Array[] = [];
  const zip = new Zip((error, piece) => {
    if (error) throw error;
    pieces.push(piece);
  });
  const add = (key: string, type: NpyType, shape: number[], values: ArrayBufferView): void => {
    const header = npyHeader(type, shape), body = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
    const entry: ZipInputFile = {
      filename: `${key}.npy`,
      size: header.length + body.length,
      crc: crc32.buf(body, crc32.buf(header)),
      compression: deflate ? ZIP_DEFLATED : ZIP_STORED,
      mtime: new Date(2000, 0, 1),
    };
    const push = (piece: Uint8Array, isLast: boolean): void =>
      entry.ondata!(null, (deflate?.(piece, isLast) ?? piece) as Uint8Array<ArrayBuffer>, isLast);
    zip.add(entry);
    push(header, false);
    for (let at = 0; at < body.length; at += PIECE_BYTES) push(body.subarray(at, at + PIECE_BYTES), false);
    push(new Uint8Array(), true);
  };
  add("position", "f4", [points, 3], basis.position);
  add("segment", "u1", [points], basis.segment);
  add("signal", "i2", [points, BASIS_CHANNELS, samples], basis.signal);
  if (basis.trapping) add("trapping", "f4", [points, TRAPPING_TERMS], basis.trapping);
  add("scale", "f4", [], Float32Array.of(basis.scale));
  add("step_ns", "f4", [], Float32Array.of(basis.stepNs));
  add("t0_sample", "f4", [], Float32Array.of(basis.t0Sample));
  zip.end();
  const bytes = new Uint8Array(pieces.reduce((sum, { length }) => sum + length, 0));
  pieces.reduce((at, piece) => (bytes.set(piece, at), at + piece.length), 0);
  return bytes;
}
