import { anyEvent, defineActor, recoil } from "agaflow";

export default defineActor({
  summary: "Gives each event a recoil along z, whose speed in thousandths is the event's number.",
  stateless: true,
  trigger: { needs: [anyEvent], gives: [recoil] },
  start: () => ({ frame: (event, out) => out.create(recoil).setVelocity(0, 0, event.eventNumber / 1000) }),
});
