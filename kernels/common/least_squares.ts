// Weighted linear least squares, summed row by row. An array's calibration solves some 100,000 small systems, so
// nothing is allocated for a row.

export class LeastSquares {
  /** The lower triangle of the normal matrix; after `solve`, of its Cholesky factor. */
  #matrix: Float64Array;
  #right: Float64Array;

  constructor(readonly size: number) {
    this.#matrix = new Float64Array(size * size);
    this.#right = new Float64Array(size);
  }

  /** Asks that the sum of slopes x unknowns be `value`. `weight` is one over its variance. */
  add(slopes: ArrayLike<number>, value: number, weight: number): void {
    const { size } = this, matrix = this.#matrix;
    for (let row = 0; row < size; row++) {
      const weighted = weight * slopes[row];
      this.#right[row] += weighted * value;
      for (let column = 0; column <= row; column++) matrix[size * row + column] += weighted * slopes[column];
    }
  }

  /** Like `add`, for the slopes of a few unknowns. One may be named more than once. */
  addSparse(unknowns: number[], slopes: number[], value: number, weight: number): void {
    for (let a = 0; a < unknowns.length; a++) {
      const row = unknowns[a], weighted = weight * slopes[a];
      this.#right[row] += weighted * value;
      for (let b = 0; b < unknowns.length; b++) {
        if (unknowns[b] <= row) this.#matrix[this.size * row + unknowns[b]] += weighted * slopes[b];
      }
    }
  }

  /** Call it once. An unknown that the rows leave open comes out as 0. */
  solve(): number[] {
    const { size } = this, matrix = this.#matrix;
    for (let row = 0; row < size; row++) {
      for (let column = 0; column <= row; column++) {
        const whole = matrix[size * row + column];
        let rest = whole;
        for (let k = 0; k < column; k++) rest -= matrix[size * row + k] * matrix[size * column + k];
        if (column < row) matrix[size * row + column] = rest / matrix[size * column + column];
        else matrix[size * row + row] = rest > 1e-13 * whole ? Math.sqrt(rest) : Infinity;
      }
    }
    return this.#substitute((row) => this.#right[row]);
  }

  /** One standard deviation of an unknown, after `solve`. */
  error(unknown: number): number {
    return Math.sqrt(this.#substitute((row) => Number(row === unknown))[unknown]) || Infinity;
  }

  #substitute(right: (row: number) => number): number[] {
    const { size } = this, matrix = this.#matrix, values: number[] = [];
    for (let row = 0; row < size; row++) {
      let rest = right(row);
      for (let k = 0; k < row; k++) rest -= matrix[size * row + k] * values[k];
      values.push(rest / matrix[size * row + row]);
    }
    for (let row = size - 1; row >= 0; row--) {
      for (let k = row + 1; k < size; k++) values[row] -= matrix[size * k + row] * values[k];
      values[row] /= matrix[size * row + row];
    }
    return values;
  }
}
