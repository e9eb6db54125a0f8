import { defineActor, energy, psa } from "agaflow";

export default defineActor({
  summary: "Keeps crystal events above a core energy.",
  stateless: true,
  options: { threshold: energy("Lowest core energy kept.").default("50 keV") },
  trigger: { needs: [psa], gives: [psa] },
  start: ({ options }) => ({
    frame(event, out) {
      if (event.coreEnergy >= options.threshold) out.keep(event);
      else out.reject("below threshold");
    },
  }),
});
