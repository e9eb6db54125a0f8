import { crystal, defineActor, psa, recoil, truth } from "agaflow";
import { FIELDS_BYTES } from "../../kernels/basis/layout.ts";
import { ancillary } from "./ancillary.ts";
import { OPTIONS } from "./options.ts";
import { Pace } from "./pace.ts";

/** Returning this often keeps a run answerable when the array sees next to nothing. */
const MOST_DECAYS_A_CALL = 100_000;

export default defineActor({
  summary: "Simulates a gamma-ray source inside the array.",
  role: "producer",
  live: "real_time",
  options: OPTIONS,
  trigger: { gives: [crystal, psa, truth, recoil, ancillary] },
  memory: ({ emit }): Record<string, number> => emit === "traces" ? { "fields of three shapes": 3 * FIELDS_BYTES } : {},
  async start({ options, report }) {
    const simulation = await (await import("./simulation.ts")).Simulation.start(options, report);
    const pace = options.real_time ? new Pace() : undefined, total = options.endless ? Infinity : options.decays;
    return {
      endless: options.endless,
      progress: options.endless ? undefined : () => simulation.count / total,
      async produce(out) {
        const horizonNs = await pace?.horizon(simulation.nextNs) ?? Infinity;
        const last = Math.min(total, simulation.count + MOST_DECAYS_A_CALL);
        while (!out.full && simulation.count < last && simulation.nextNs < horizonNs) simulation.step(out);
        return simulation.count < total;
      },
      endRun: (out) => simulation.finish(out),
    };
  },
});
