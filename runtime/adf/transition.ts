// The frames that a recorder puts among the data. Their kind byte is that of conf frames, so builders take them as
// untimed. Each ends in a checksum; docs/recording.md gives the layouts.
import type { Frame } from "./frame.ts";
import { defineFrameType, type FrameType } from "./frame_type.ts";
import { KEY_BYTES } from "./layout.ts";

export const CHECKSUM_BYTES = 4;

/** The JSON between the key and the checksum of a head or a transition. */
export const contentOfMark = <Content>(mark: Uint8Array): Content =>
  JSON.parse(new TextDecoder().decode(mark.subarray(KEY_BYTES, -CHECKSUM_BYTES)));

function describe({ bytes }: Frame): object {
  try {
    return { content: contentOfMark(bytes) };
  } catch {
    return { payload: bytes.subarray(KEY_BYTES).toHex() };
  }
}

export const runHead: FrameType = defineFrameType({ name: "run:head", id: 0xfa7a0201, version: "1.0", describe });
export const runTransition: FrameType = defineFrameType({
  name: "run:transition",
  id: 0xfa7a0202,
  version: "1.0",
  describe,
});
export const runBlock: FrameType = defineFrameType({ name: "run:block", id: 0xfa7a0203, version: "1.0" });

export const MARK_TYPES: FrameType[] = [runHead, runTransition, runBlock];
export const isMark = (id: number): boolean => id >= runHead.id && id <= runBlock.id;
