const CACHE_LINE = 64;

/** Zeroed memory that costs nothing in the compiled module, and nothing at run time until it is touched. */
export function reserve(bytes: i32): usize {
  return (heap.alloc(bytes + CACHE_LINE) + CACHE_LINE - 1) & -CACHE_LINE;
}
