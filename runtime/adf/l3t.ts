// data:l3t: what the level-3 filter made of an event.
import type { FrameType } from "./frame_type.ts";
import { defineRecord, type RecordView } from "./record.ts";

const fields = { pass: { type: "u32" } } as const;

export const l3t: FrameType<RecordView<typeof fields, Record<never, never>>> = defineRecord({
  name: "data:l3t",
  id: 0xfa7a0108,
  version: "1.0",
  fields,
});
