import { defineActor, defineFrameType } from "agaflow";

export default defineActor({
  summary: "Needs an earlier version of the stamper's frames.",
  role: "consumer",
  trigger: { needs: [defineFrameType({ name: "data:stamp", id: 0xfa7b0101, version: "1.0" })] },
  start: () => ({}),
});
