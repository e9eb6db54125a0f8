import { defineActor, defineFrameType, psa } from "agaflow";

export const stamp = defineFrameType({ name: "data:stamp", id: 0xfa7b0101, version: "2.0" });

export default defineActor({
  summary: "Follows each crystal event with a frame that holds the number of frames that it was primed with.",
  stateless: true,
  primed: true,
  trigger: { needs: [psa], gives: [stamp] },
  start() {
    let primedWith = 0;
    return {
      prime: ({ matches }) => void (primedWith += matches.length),
      frame: (_, out) => out.create(stamp, 400).setU32(20, primedWith),
    };
  },
});
