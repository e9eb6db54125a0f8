import { defineActor, duration, integer } from "agaflow";

export default defineActor({
  summary: "Is slow, throws, or loses frames.",
  stateless: true,
  options: {
    pause: duration("For each batch.").default(0),
    throws_at: integer("A timestamp.").optional(),
    loses_at: integer("A timestamp whose batch vanishes.").optional(),
    crashes_at: integer("A timestamp at which it throws outside any hook.").optional(),
  },
  start: ({ options }) => ({
    async batch(input) {
      const { batch } = input, holds = (timestamp) => batch.timestamp(0) <= timestamp && timestamp <= batch.latest();
      if (holds(options.crashes_at)) await new Promise(() => setTimeout(() => null.crash));
      if (options.pause) await new Promise((resolve) => setTimeout(resolve, options.pause / 1e6));
      if (holds(options.loses_at)) return input.take();
      input.each((frame) => {
        if (frame.timestamp === options.throws_at) throw new RangeError("trouble");
      });
    },
  }),
});
