// Seeded random numbers for what is drawn once, before a run. Kernels use assembly/random.ts.

export interface Random {
  /** From `low` up to, but never, `high`. */
  between(low: number, high: number): number;
}

/** Mulberry32's output function. On its own it makes 32 random bits of a key, with no state to keep. */
export function scramble(key: number): number {
  let bits = Math.imul(key ^ key >>> 15, key | 1);
  bits ^= bits + Math.imul(bits ^ bits >>> 7, bits | 61);
  return (bits ^ bits >>> 14) >>> 0;
}

/** The same key always gives the same sequence: Mulberry32, started from the key's FNV-1a hash. */
export function seededRandom(key: string): Random {
  let state = 0x811c9dc5;
  for (const character of key) state = Math.imul(state ^ character.codePointAt(0)!, 0x01000193);
  return {
    between(low: number, high: number): number {
      state = state + 0x6d2b79f5 | 0;
      return low + (high - low) * scramble(state) / 2 ** 32;
    },
  };
}

/** Of mean 0 and variance 1, with a bell's shape. */
export const bell = (random: Random): number => random.between(-1, 1) + random.between(-1, 1) + random.between(-1, 1);
