const PAGE_BYTES = 1 << 16;

/** The next address that starts a cache line. */
export const aligned = (address: number): number => Math.ceil(address / 64) * 64;

/** Grows a kernel's memory, if need be, to hold the addresses below `end`. That voids all views of it. */
export function reach(memory: WebAssembly.Memory, end: number): void {
  const missing = end - memory.buffer.byteLength;
  if (missing > 0) memory.grow(Math.ceil(missing / PAGE_BYTES));
}
