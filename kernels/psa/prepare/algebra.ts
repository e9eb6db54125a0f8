// The linear algebra that preparing a basis needs. Products run in a SIMD kernel.
import { aligned, reach } from "../../common/memory.ts";

/** Row by row. */
export class Matrix {
  constructor(
    readonly rows: number,
    readonly columns: number,
    readonly values: Float32Array = new Float32Array(rows * columns),
  ) {}

  at(row: number, column: number): number {
    return this.values[row * this.columns + column];
  }

  row(row: number): Float32Array {
    return this.values.subarray(row * this.columns, (row + 1) * this.columns);
  }

  /** Shares its values with this matrix. */
  firstRows(rows: number): Matrix {
    return new Matrix(rows, this.columns, this.values.subarray(0, rows * this.columns));
  }

  transposed(): Matrix {
    const { rows, columns, values } = this, result = new Float32Array(values.length);
    for (let row = 0; row < rows; row++) {
      for (let column = 0; column < columns; column++) result[column * rows + row] = values[row * columns + column];
    }
    return new Matrix(columns, rows, result);
  }

  /** Takes the mean row from every row, and returns it. */
  centre(): Float32Array {
    const { rows, columns, values } = this, mean = new Float32Array(columns);
    for (let row = 0; row < rows; row++) addScaled(mean, 0, values, row * columns, columns, 1 / rows);
    for (let row = 0; row < rows; row++) addScaled(values, row * columns, mean, 0, columns, -1);
    return mean;
  }
}

/** Frees large matrices now. Left to the garbage collector, they would double a run's peak memory. */
export function release(...matrices: Matrix[]): void {
  for (const { values } of matrices) (values.buffer as ArrayBuffer).transfer(0);
}

export function addScaled(
  to: Float32Array,
  at: number,
  from: Float32Array,
  start: number,
  count: number,
  factor: number,
): void {
  for (let index = 0; index < count; index++) to[at + index] += factor * from[start + index];
}

export function dot(a: Float32Array, aStart: number, b: Float32Array, bStart: number, count: number): number {
  let sum = 0;
  for (let index = 0; index < count; index++) sum += a[aStart + index] * b[bStart + index];
  return sum;
}

/** Gram-Schmidt. A row that adds no direction of its own becomes zero. */
function orthonormalise({ rows, columns, values }: Matrix): void {
  const squaredLength = (at: number): number => dot(values, at, values, at, columns);
  for (let at = 0; at < rows * columns; at += columns) {
    const before = squaredLength(at);
    for (let earlier = 0; earlier < at; earlier += columns) {
      addScaled(values, at, values, earlier, columns, -dot(values, at, values, earlier, columns));
    }
    const after = squaredLength(at), factor = after > 1e-10 * before ? 1 / Math.sqrt(after) : 0;
    for (let index = at; index < at + columns; index++) values[index] *= factor;
  }
}

interface Exports {
  memory: WebAssembly.Memory;
  FREE: WebAssembly.Global;
  multiply(...addressesAndSizes: number[]): void;
}

const ITERATIONS = 16;

/** The second factor of every product has a multiple of 8 columns. */
export class Algebra {
  #kernel: Exports;

  constructor(module: WebAssembly.Module) {
    this.#kernel = new WebAssembly.Instance(module).exports as unknown as Exports;
  }

  product(a: Matrix, b: Matrix): Matrix {
    return this.#multiply(a, a.rows, a.columns, 1, b);
  }

  /** The product of a's transpose and b. */
  crossProduct(a: Matrix, b: Matrix): Matrix {
    return this.#multiply(a, a.columns, 1, a.columns, b);
  }

  /** The leading eigenvectors of a covariance, as rows, by orthogonal iteration from the rows of `guess`. */
  principalAxes(covariance: Matrix, guess: Matrix): Matrix {
    let axes = guess;
    for (let round = 0; round < ITERATIONS; round++) orthonormalise(axes = this.product(axes, covariance));
    // Rounding leaves rows that were nearly parallel not quite orthogonal.
    orthonormalise(axes);
    return axes;
  }

  #multiply(a: Matrix, rows: number, rowStride: number, termStride: number, b: Matrix): Matrix {
    const { memory, FREE, multiply } = this.#kernel, { columns } = b;
    // The kernel works on four rows at a time, so it may read and write up to three that are not there.
    const aAt = aligned(FREE.value), bAt = aligned(aAt + a.values.byteLength + 12 * rowStride);
    const cAt = aligned(bAt + b.values.byteLength);
    reach(memory, cAt + 4 * (rows + 3) * columns);
    const floats = new Float32Array(memory.buffer), result = floats.subarray(cAt / 4, cAt / 4 + rows * columns);
    floats.set(a.values, aAt / 4);
    floats.set(b.values, bAt / 4);
    result.fill(0);
    multiply(aAt, 4 * rowStride, 4 * termStride, bAt, cAt, rows, b.rows, columns);
    return new Matrix(rows, columns, result.slice());
  }
}
