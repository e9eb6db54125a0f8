// Composite frames: a key, then whole frames end to end.
import { type Frame, idAt, nextNested } from "./frame.ts";
import { defineFrameType, type FrameType } from "./frame_type.ts";
import { MESSAGE_IDS } from "./ids.ts";
import { PSA_ID } from "./layout.ts";

function crystalFold({ data, offset, length }: Frame): number {
  let fold = 0;
  for (let at = offset; at < offset + length; at = nextNested(data, at)) if (idAt(data, at) === PSA_ID) fold++;
  return fold;
}

const composite = (name: string, quantities: FrameType["quantities"] = {}): FrameType =>
  defineFrameType({ name, id: MESSAGE_IDS.get(name)!, version: "4.0", quantities });

export const eventData: FrameType = composite("event:data");
export const eventPsa: FrameType = composite("event:data:psa");

/** Stands in a trigger for any composite that is not inside another. No frame has its id. */
export const anyEvent: FrameType = defineFrameType({
  name: "event",
  id: 0xca000000,
  version: "4.0",
  quantities: { "event.fold": { type: "u32", value: crystalFold } },
});
