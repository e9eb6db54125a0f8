import { crystalOption, defineActor, duration, integer, psa } from "agaflow";

/** Boards agree on when the gamma rays come: bursts of three events, 400 ns apart, every 100 us. */
const eventTime = (event) => 10_000 * Math.floor(event / 3) + 40 * (event % 3);

export default defineActor({
  summary: "A live source of one crystal's hits, in coincidence with every other board.",
  role: "producer",
  live: true,
  options: {
    crystal: crystalOption(),
    silent_for: duration("It says nothing at first, and then gives what it has held.").default(0),
    throws_at: integer("An event's number.").optional(),
  },
  trigger: { gives: [psa] },
  start({ options }) {
    let event = 0, start;
    return {
      async produce(out) {
        start ??= performance.now();
        await new Promise((resolve) => setTimeout(resolve, 20 + 7 * options.crystal));
        const elapsedNs = 1e6 * (performance.now() - start);
        for (; elapsedNs >= options.silent_for && 10 * eventTime(event) < elapsedNs; event++) {
          if (event === options.throws_at) throw new RangeError("the board broke");
          const values = {
            timestamp: eventTime(event) + 5 * options.crystal,
            eventNumber: event,
            crystal: options.crystal,
          };
          Object.assign(out.create(psa), values).coreEnergy = 100;
        }
        return true;
      },
    };
  },
});
