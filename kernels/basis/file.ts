// A signal basis and its file, a NumPy archive (.npz). docs/basis.md describes the arrays.
import crc32 from "crc-32";
import { unzipSync, Zip, type ZipInputFile } from "fflate";
import { InputError } from "../../runtime/adf/error.ts";
import { SEGMENTS } from "../../runtime/adf/layout.ts";
import { npyHeader, type NpyType, type NpyValues, readNpy, shapeName, typeName } from "./npy.ts";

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

const MOST_ARRAY_BYTES = 2 ** 31;
const ARRAYS = ["position", "segment", "signal", "trapping", "scale", "step_ns", "t0_sample"];

// An entry in the directory at the end of a zip file: where its checksum and its name lie.
const DIRECTORY_MARK = 0x02014b50, DIRECTORY_CRC = 16, DIRECTORY_NAME = 46;

/** fflate neither checks nor tells an entry's checksum. */
function recordedCrc(zip: Uint8Array, entry: string): number | undefined {
  const data = new DataView(zip.buffer, zip.byteOffset, zip.length);
  for (let at = zip.length - DIRECTORY_NAME - entry.length; at >= 0; at--) {
    if (data.getUint32(at, true) !== DIRECTORY_MARK) continue;
    const name = zip.subarray(at + DIRECTORY_NAME, at + DIRECTORY_NAME + entry.length);
    if (String.fromCharCode(...name) === entry) return data.getInt32(at + DIRECTORY_CRC, true);
  }
}

function unzip(bytes: Uint8Array, name: string): Record<string, Uint8Array> {
  if (bytes[0] !== 0x50 || bytes[1] !== 0x4b) {
    const hint = bytes[0] === 0x93 ? `; "agaflow basis import" takes in a pair of .npy files` : "";
    throw new InputError(`${name} is not a signal basis, which is a NumPy archive (.npz)${hint}`);
  }
  try {
    const files = unzipSync(bytes, {
      filter(entry): boolean {
        if (entry.originalSize > MOST_ARRAY_BYTES) throw new InputError(`${name}: ${entry.name} is larger than 2 GiB`);
        return ARRAYS.some((array) => entry.name === `${array}.npy`);
      },
    });
    for (const [entry, content] of Object.entries(files)) {
      if (crc32.buf(content) !== recordedCrc(bytes, entry)) throw new Error(`${entry} does not match its checksum`);
    }
    return files;
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`${name} is cut off or damaged (${(error as Error).message})`);
  }
}

/** Throws unless the basis is one that a search can use. */
export function checkBasis(basis: Basis, name: string): void {
  const { points, samples, segment, signal, scale, stepNs, t0Sample } = basis;
  const refuse = (fault: string): never => {
    throw new InputError(`${name}: ${fault}`);
  };
  if (points === 0) refuse("the basis has no points");
  if (!(scale > 0 && scale < Infinity)) refuse(`scale is ${scale}, not a positive number`);
  if (!(stepNs > 0 && stepNs < Infinity)) refuse(`step_ns is ${stepNs}, not a positive number`);
  if (!(t0Sample >= 0 && t0Sample < samples)) refuse(`t0_sample is ${t0Sample}, outside the ${samples} samples`);
  for (const array of ["position", "trapping"] as const) {
    const values = basis[array], at = values?.findIndex((value) => !Number.isFinite(value)) ?? -1;
    if (at >= 0) refuse(`the ${array} of point ${Math.floor(at * points / values!.length)} holds ${values![at]}`);
  }
  let netCharge = 0;
  for (let point = 0; point < points; point++) {
    if (segment[point] >= SEGMENTS) refuse(`point ${point} is in segment ${segment[point]}; segments run from 0 to 35`);
    if (segment[point] < segment[point - 1]) {
      refuse(
        `the points must be sorted by segment, but point ${point} is in ${segment[point]}, after ${segment[point - 1]}`,
      );
    }
    netCharge += signal[(point * BASIS_CHANNELS + segment[point] + 1) * samples - 1] * scale / points;
  }
  if (Math.abs(netCharge - 1) > 0.25) {
    refuse(
      `the signals of the points' own segments end at ${netCharge.toPrecision(3)} on average, not near 1; ` +
        "check scale, and that the channels are segments 0 to 35 and then the core",
    );
  }
}

/** `name` is for messages. The basis keeps no hold on `bytes`. */
export function readBasis(bytes: Uint8Array, name: string): Basis {
  const files = unzip(bytes, name);
  /** A word in `shape` stands for any size. */
  const array = (key: string, types: NpyType[], shape: (number | string)[]): { shape: number[]; values: NpyValues } => {
    if (!files[`${key}.npy`]) throw new InputError(`${name} is not a signal basis: it has no array "${key}"`);
    const found = readNpy(files[`${key}.npy`], `${name}: "${key}"`);
    const fits = shape.every((size, axis) => typeof size === "string" || size === found.shape[axis]);
    if (!fits || shape.length !== found.shape.length) {
      throw new InputError(`${name}: "${key}" has shape ${shapeName(found.shape)}, not ${shapeName(shape)}`);
    }
    if (!types.includes(found.type)) {
      throw new InputError(`${name}: "${key}" is ${typeName(found.type)}, not ${typeName(types[0])}`);
    }
    return found;
  };
  const floats = (key: string, shape: number[]): Float32Array =>
    new Float32Array(array(key, ["f4", "f8"], shape).values as Float32Array);
  const scalar = (key: string): number => Number(array(key, ["f4", "f8", "i4", "i8"], []).values[0]);

  const { shape: [points, , samples], values } = array("signal", ["i2"], ["points", BASIS_CHANNELS, "samples"]);
  const basis: Basis = {
    points,
    samples,
    position: floats("position", [points, 3]),
    segment: array("segment", ["u1"], [points]).values as Uint8Array,
    signal: values as Int16Array,
    ...files["trapping.npy"] && { trapping: floats("trapping", [points, TRAPPING_TERMS]) },
    scale: scalar("scale"),
    stepNs: scalar("step_ns"),
    t0Sample: scalar("t0_sample"),
  };
  checkBasis(basis, name);
  return basis;
}

/** Compresses one piece of a raw deflate stream, ending on a whole byte. */
export type Deflate = (piece: Uint8Array, isLast: boolean) => Uint8Array;

const PIECE_BYTES = 1 << 22;
const ZIP_STORED = 0, ZIP_DEFLATED = 8;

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
