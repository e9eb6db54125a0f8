// The matrix products that preparing a basis spends its time on.
import { add, all, mul } from "../../common/assembly/lanes";

/** Terms are summed in runs this long, so that both factors stay in the cache. */
const RUN = 128;

@inline function addTo(at: usize, low: v128, high: v128): void {
  v128.store(at, add(v128.load(at), low));
  v128.store(at, add(v128.load(at, 16), high), 16);
}

/**
 * Adds A B to the f32 matrix C, whose rows come in fours and columns in eights. B and C lie row by row; the two strides
 * of A, in bytes, let it be read transposed.
 */
export function multiply(
  a: usize, rowStride: usize, termStride: usize, b: usize, c: usize, rows: i32, terms: i32, columns: i32,
): void {
  const rowBytes: usize = 4 * columns;
  for (let first = 0; first < terms; first += RUN) {
    const run = min(RUN, terms - first);
    for (let row = 0; row < rows; row += 4) {
      for (let column = 0; column < columns; column += 8) {
        let low0 = all(0), low1 = low0, low2 = low0, low3 = low0;
        let high0 = low0, high1 = low0, high2 = low0, high3 = low0;
        let left = a + rowStride * row + termStride * first, right = b + rowBytes * first + 4 * column;
        for (let term = 0; term < run; term++, left += termStride, right += rowBytes) {
          const low = v128.load(right), high = v128.load(right, 16);
          let factor = v128.load32_splat(left);
          low0 = add(low0, mul(low, factor)), high0 = add(high0, mul(high, factor));
          factor = v128.load32_splat(left + rowStride);
          low1 = add(low1, mul(low, factor)), high1 = add(high1, mul(high, factor));
          factor = v128.load32_splat(left + 2 * rowStride);
          low2 = add(low2, mul(low, factor)), high2 = add(high2, mul(high, factor));
          factor = v128.load32_splat(left + 3 * rowStride);
          low3 = add(low3, mul(low, factor)), high3 = add(high3, mul(high, factor));
        }
        const at = c + rowBytes * row + 4 * column;
        addTo(at, low0, high0);
        addTo(at + rowBytes, low1, high1);
        addTo(at + 2 * rowBytes, low2, high2);
        addTo(at + 3 * rowBytes, low3, high3);
      }
    }
  }
}
