import {
  byInput,
  choice,
  defineActor,
  duration,
  eventData,
  eventPsa,
  flag,
  frameType,
  InputError,
  integer,
  isComposite,
  layout,
  list,
} from "agaflow";
import { Builder } from "./builder.ts";

function wholeTicks(nanoseconds = 0): number {
  const ticks = nanoseconds / layout.TICK_NS;
  if (Number.isInteger(ticks)) return ticks;
  throw new InputError(`the offset of ${nanoseconds} ns is not a whole number of ${layout.TICK_NS} ns ticks`);
}

export default defineActor({
  summary: "Groups the frames of any number of inputs into events, by time. With ancillary inputs it is the merger.",
  role: "builder",
  options: {
    window: duration("An event takes the frames up to this long after its first, that moment included.").min(0).default(
      "500 ns",
    ),
    min_fold: integer("The fewest frames that make an event.").min(1).default(1),
    max_fold: integer("The most frames that an event may have.").min(1).optional(),
    fold_of: choice(
      "What the fold counts. With types, two events of the array and no ancillary frame are a fold of 1.",
      ["frames", "types"],
    ).default("frames"),
    offsets: byInput("A time to add to the timestamps of an input, such as { ancillary: -1.2 us }.", duration()),
    mandatory: list("Frame types that an event must hold, at any depth.", frameType()).default([]),
    type: frameType("The type of the events. By default event:data:psa if one holds only data:psa, else event:data.")
      .optional(),
    wrap: flag("Puts each event in a composite frame. Without it, the frames of accepted events go on one by one.")
      .default(true),
    shards: integer("Shares the work, and that of the stateless actors after it, among this many by slices of time.")
      .min(1).max(256).default(1),
    slice: duration("With shards, the length of a slice. By default 500 windows, and at least 250 us.").min("10 ns")
      .max("1 s").optional(),
  },
  trigger: { gives: [eventPsa, eventData] },
  check: "start",
  start({ options, catalogue }) {
    const { type } = options;
    if (type !== undefined && !isComposite(type)) {
      throw new InputError(`${catalogue.nameOf(type)} cannot hold other frames`);
    }
    const { min_fold: minFold, max_fold: maxFold = Infinity } = options;
    if (maxFold < minFold) throw new InputError("max_fold is below min_fold");
    const windowTicks = Math.floor(options.window / layout.TICK_NS),
      timeOffsets = options.offsets.map((offset) => wholeTicks(offset));
    const builder = new Builder({
      windowTicks,
      minFold,
      maxFold,
      countsTypes: options.fold_of === "types",
      wraps: options.wrap,
      mandatory: options.mandatory.map((id) => ({ id, reason: `no ${catalogue.nameOf(id)} in the event` })),
      type,
    });
    return {
      timeOffsets,
      coincidenceTicks: windowTicks + Math.max(...timeOffsets) - Math.min(...timeOffsets),
      batch(input, out): void {
        input.take();
        builder.add(input.batch, out);
      },
      advance: (watermark, out) => builder.advance(watermark, out),
      endRun: (out) => builder.flush(out),
    };
  },
});
