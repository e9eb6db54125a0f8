// What the first four bytes of a file, read as a little-endian number, say of its compression.
export const ZSTD_MAGIC = 0xfd2fb528;

export const isGzip = (magic: number): boolean => (magic & 0xffffff) === 0x088b1f;
export const isZstdSkippable = (magic: number): boolean => (magic & ~0xf) === 0x184d2a50;
export const isZstd = (magic: number): boolean => magic === ZSTD_MAGIC || isZstdSkippable(magic);
