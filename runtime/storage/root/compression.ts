// A compressed record is a run of blocks, each with a head that names the algorithm and gives both its sizes.
import { Buffer } from "node:buffer";
import { constants, deflateSync, zstdCompressSync } from "node:zlib";

const HEAD_BYTES = 9;
/** The head has three bytes for each size, and a block that does not shrink grows a little. */
const MOST_BLOCK_BYTES = 8 << 20;
const LEVEL = 1;

// Measured numbers seldom repeat, so a short search for repeats is faster and loses nothing.
const ZSTD_SETTINGS = { [constants.ZSTD_c_compressionLevel]: LEVEL, [constants.ZSTD_c_hashLog]: 8 };
const ZLIB_SETTINGS = { level: LEVEL, strategy: constants.Z_RLE };

const chunkSize = (bytes: Uint8Array): number => bytes.length + (bytes.length >> 6) + 1024;

/** `setting` is ROOT's: 100 times the algorithm, plus the level. */
const ALGORITHMS = {
  zstd: {
    setting: 500 + LEVEL,
    mark: "ZS\x01",
    compress: (bytes: Uint8Array): Uint8Array =>
      zstdCompressSync(bytes, { chunkSize: chunkSize(bytes), params: ZSTD_SETTINGS }),
  },
  zlib: {
    setting: 100 + LEVEL,
    mark: "ZL\x08",
    compress: (bytes: Uint8Array): Uint8Array => deflateSync(bytes, { chunkSize: chunkSize(bytes), ...ZLIB_SETTINGS }),
  },
};

export const COMPRESSIONS = ["zstd", "zlib", "none"] as const;
export type Compression = typeof COMPRESSIONS[number];

export const settingOf = (compression: Compression): number =>
  compression === "none" ? 0 : ALGORITHMS[compression].setting;

/** A stretch of a record, which several records may share. */
export interface Piece {
  plain: Uint8Array;
  packed: Uint8Array[];
}

export function pieceOf(plain: Uint8Array, compression: Compression): Piece {
  if (compression === "none") return { plain, packed: [plain] };
  const { mark, compress } = ALGORITHMS[compression], packed = [];
  for (let at = 0; at < plain.length; at += MOST_BLOCK_BYTES) {
    const block = plain.subarray(at, at + MOST_BLOCK_BYTES),
      body = compress(block),
      head = Buffer.alloc(HEAD_BYTES, mark);
    head.writeUIntLE(body.length, 3, 3), head.writeUIntLE(block.length, 6, 3);
    packed.push(head, body);
  }
  return { plain, packed };
}

export const lengthOf = (parts: Uint8Array[]): number => parts.reduce((sum, { length }) => sum + length, 0);

/** What follows a record's key. Readers know that it is compressed by its being shorter than `plainBytes`. */
export interface Body {
  parts: Uint8Array[];
  plainBytes: number;
}

export function bodyOf(...pieces: Piece[]): Body {
  const plain = pieces.map(({ plain }) => plain), packed = pieces.flatMap(({ packed }) => packed);
  const plainBytes = lengthOf(plain);
  return { parts: lengthOf(packed) < plainBytes ? packed : plain, plainBytes };
}
