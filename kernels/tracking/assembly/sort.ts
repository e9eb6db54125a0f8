// Sorts keys that hold a value in their top bits and an index in the others.

const SHORT_RUN = 12;

/** A key that sorts by rising `value`, and then by `index`. */
@inline export function keyOf(value: f32, index: i32): i64 {
  const bits = reinterpret<i32>(value);
  return (<i64>(bits ^ ((bits >> 31) >>> 1)) << 32) | index;
}

@inline export function indexAt(keys: usize, rank: i32): i32 {
  return load<i32>(keys + 8 * rank);
}

/** A merge sort without branches on the data. `keys` needs room for twice `count`. */
export function sortKeys(keys: usize, count: i32, spare: usize = keys + 8 * count): void {
  if (count <= SHORT_RUN) {
    for (let at = keys + 8, end = keys + 8 * count; at < end; at += 8) {
      let carried = load<i64>(at);
      for (let slot = keys; slot < at; slot += 8) {
        const held = load<i64>(slot);
        store<i64>(slot, select(held, carried, held < carried));
        carried = select(carried, held, held < carried);
      }
      store<i64>(at, carried);
    }
    return;
  }
  const half = count >> 1, end = keys + 8 * count;
  let left = spare, right = keys + 8 * half, to = keys;
  sortKeys(keys, half, spare);
  sortKeys(right, count - half, spare);
  for (let at = 0; at < 8 * half; at += 8) store<i64>(spare + at, load<i64>(keys + at));
  for (; to < right; to += 8) {
    const a = load<i64>(left), b = load<i64>(right), takesRight = <i32>(b < a) & <i32>(right < end);
    store<i64>(to, select(b, a, takesRight));
    right += 8 * takesRight;
    left += 8 - 8 * takesRight;
  }
}

const STEPS = 256;
const STEP_SHIFT = 24;
const PLACES = memory.data(4 * STEPS, 16);

/** A 32-bit key that sorts by falling probability, in steps of 1/255. */
@inline export function roughKeyOf(probability: f32, index: i32): u32 {
  // Adding 2^23 leaves a whole number in the lowest bits.
  return reinterpret<u32>((1 - probability) * <f32>(STEPS - 1) + 8388608) << STEP_SHIFT | index;
}

/** A counting sort of rough keys. Returns the address of their indices, in order, which is just after them. */
export function sortRoughKeys(keys: usize, count: i32): usize {
  const sorted = keys + 4 * count;
  memory.fill(PLACES, 0, 4 * STEPS);
  for (let at = keys; at < sorted; at += 4) {
    const place = PLACES + 4 * (load<u32>(at) >> STEP_SHIFT);
    store<u32>(place, load<u32>(place) + 4);
  }
  for (let place = PLACES, next = sorted; place < PLACES + 4 * STEPS; place += 4) {
    const bytes = load<u32>(place);
    store<usize>(place, next);
    next += bytes;
  }
  for (let at = keys; at < sorted; at += 4) {
    const key = load<u32>(at), place = PLACES + 4 * (key >> STEP_SHIFT), to = load<usize>(place);
    store<u32>(to, key & ((1 << STEP_SHIFT) - 1));
    store<usize>(place, to + 4);
  }
  return sorted;
}
