// A compressed frame of traces; docs/formats.md describes it. The kernel imports this file too: plain numbers only.

/** The id is that of the plain frame, with our sub-system byte. */
export const COMPRESSED_CRYSTAL_ID = 0xfa7a0101;
export const COMPRESSED_CCRYSTAL_ID = 0xfa7a0111;
export const CURRENT_CODING = 1;

// The key, the crystal's id and its status are where the plain frame has them.
export const CODING = 24; // u8
export const HAS_STATUSES = 25; // u8: 0 if every channel's status is 0
export const SAMPLE_COUNT = 26; // u16
export const CORE_TIMES = 28; // 2 x f32
export const ENERGIES = 36; // 38 x f32
export const FIRST_SAMPLES = 188; // 38 x i16
export const HEAD_BYTES = 264;
export const STATUSES = 264; // 38 x u16, if it has them. The Rice code follows, and last comes a CRC-32.
export const STATUSES_BYTES = 76;
export const CRC_BYTES = 4;

/** Longer traces stay plain. */
export const MOST_SAMPLES = 16384;
/** Holds the longest plain frame, and its code at the worst, which takes 18.2 bits a sample. */
export const ROOM_BYTES = 88 * MOST_SAMPLES;
