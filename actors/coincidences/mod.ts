import {
  axis,
  choice,
  defineActor,
  duration,
  energy,
  gammas,
  group,
  InputError,
  integer,
  list,
  outputFile,
  table,
  text,
} from "agaflow";
import { GAMMA_TIME } from "../../kernels/coincidences/block.ts";
import { Collector } from "../../kernels/coincidences/collector.ts";
import { quantitiesInCut } from "../../kernels/coincidences/cuts.ts";
import { type Conditions, EVENT_REFERENCE, Sort, subtracts, type Tally } from "../../kernels/coincidences/sort.ts";
import { KINDS, tallyFor } from "../../kernels/coincidences/tallies.ts";
import { concerning } from "../../runtime/sdk/errors.ts";
import { StoreWriter } from "../../runtime/storage/coincidences/store.ts";
import { SparseTriples, TRIPLES_BYTES } from "../../runtime/storage/coincidences/triples.ts";
import { checkSpectraFile, writeSpectra } from "../../runtime/storage/spectra_file.ts";
import { TABLE_CAPABILITIES } from "../../runtime/storage/tables/names.ts";

const ALWAYS_KEPT = [GAMMA_TIME, "gamma.score", "gamma.fold"];
/** At the peak, while the counts are saved. */
const BYTES_A_BIN = 40;

const conditions = {
  gates: list(`Such as "1170..1176 minus 1180..1192 keV". Each needs a gamma ray of its own.`, text()).default([]),
  cuts: list("Cuts beyond the actor's.", text()).default([]),
  time: text("A time gate in place of the actor's.").optional(),
  reference: text("A reference in place of the actor's.").optional(),
  bins: integer("Bins a side, in place of those of `energy`.").min(1).optional(),
};

export default defineActor({
  summary: "Sorts tracked events into gated spectra, matrices and triples, and stores them for new gates.",
  role: "consumer",
  options: {
    store: outputFile("The events, for `agaflow coincidences`.").default("events.coin"),
    keep: list("More quantities to store for later cuts, and frame types whose time to store.", text()).default([]),
    energy: axis("The energy of a gamma ray, for gates and axes.")
      .default({ quantity: "gamma.corrected_energy", to: "4096 keV" }),
    time: text(`The prompt window and any random ones, such as "0..20 minus 100..400 ns".`).optional(),
    reference: text("What times count from, such as data:ranc0. Without it, from other gamma rays.").optional(),
    window: duration(
      "The event builder's window, which random windows must lie in. By default that of the one upstream.",
    )
      .min(0).inherited(),
    cuts: list(`Such as "gamma.score in 0.5..2" or "X vs Y in (0, 0) (1, 0) (0, 1)". All must hold.`, text())
      .default([]),
    file: outputFile("The spectra and matrices: .json, .root or .spec.").default("coincidences.json"),
    spectra: table(
      "Spectra and matrices, by name.",
      group("", {
        kind: choice("Gamma rays, pairs of them, or time differences.", KINDS).default("spectrum"),
        ...conditions,
        continuum: energy("Takes the smooth background off a matrix: the widest peak's width at its foot.").above(0)
          .optional(),
      }),
    ).default({}),
    triples: group("A table of the cube's cells that hold counts.", {
      file: outputFile("Its ending gives the format, such as .parquet."),
      ...conditions,
    }).optional(),
  },
  capabilities: TABLE_CAPABILITIES,
  trigger: { needs: [gammas] },
  memory: ({ store, spectra, triples, energy }) => ({
    [store]: Object.values(spectra).reduce(
      (sum, { kind, bins = energy.bins }) => sum + BYTES_A_BIN * bins ** (kind === "matrix" ? 2 : 1),
      triples ? TRIPLES_BYTES : 0,
    ),
  }),

  check: "start",
  start({ options, catalogue, warn }) {
    const { energy, spectra, triples, window } = options,
      requests = [options, ...Object.values(spectra), ...triples ? [triples] : []];
    const used = requests.flatMap(({ cuts, reference = EVENT_REFERENCE }) => [
      ...cuts.flatMap(quantitiesInCut),
      ...reference.toLowerCase() === EVENT_REFERENCE ? [] : [reference],
    ]);
    const sorts: Sort[] = [];
    let store: StoreWriter | undefined, events = 0;
    const collector = new Collector([energy.quantity, ...ALWAYS_KEPT, ...options.keep, ...used], catalogue, (block) => {
      store!.add(block), events += block.starts.length - 1;
      for (const sort of sorts) sort.add(block);
    });
    const { quantities } = collector;
    if (!quantities[0].ofGammas || energy.unit !== "keV") {
      throw new InputError(`energy: ${energy.quantity} is not an energy of gamma rays`);
    }

    function sortInto<Into extends Tally>(tally: Into, own: Conditions): Into {
      const { gates, cuts, time = options.time, reference = options.reference } = own;
      sorts.push(
        new Sort(
          { gates, cuts: [...options.cuts, ...cuts], time, reference, window },
          energy.quantity,
          quantities,
          tally,
        ),
      );
      return tally;
    }
    const tallies = Object.entries(spectra).map(([name, own]) =>
      concerning(
        `spectra.${name}`,
        () => [name, sortInto(tallyFor(own.kind, energy, own.bins, own.continuum), own)] as const,
      )
    );
    const mayHoldFractions = Object.values(spectra).some((own) =>
      own.kind !== "times" && (own.continuum !== undefined || subtracts({ ...own, time: own.time ?? options.time }))
    );
    checkSpectraFile(
      options.file,
      Object.fromEntries(tallies.map(([name, { spectrum }]) => [name, spectrum])),
      warn,
      mayHoldFractions,
    );
    const cube = triples &&
      concerning(
        "triples",
        () => sortInto(new SparseTriples(triples.file, { ...energy, bins: triples.bins ?? energy.bins }), triples),
      );
    if (sorts.length === 0 && (options.time !== undefined || options.cuts.length > 0)) {
      warn("time and cuts act on spectra and triples, and there are none; the store holds every event");
    }

    async function saveSpectra(complete: boolean): Promise<void> {
      tallies.forEach(([name], index) =>
        complete && sorts[index].eventsUsed === 0 && warn(`the spectrum ${name} is empty`)
      );
      const filled = Object.fromEntries(tallies.map(([name, tally]) => [name, tally.finish()]));
      await writeSpectra(options.file, filled, complete);
    }

    return {
      async beginRun(): Promise<void> {
        store = new StoreWriter(options.store, { energy, quantities, window });
        await cube?.begin();
      },
      batch: ({ batch }) => collector.add(batch),
      endRun: () => collector.flush(),
      async close({ complete }): Promise<void> {
        if (!store) return;
        if (complete && events === 0) warn("no event had a gamma ray: is a tracking actor missing?");
        // After a failure here, endRun has not been called. Each output is closed whatever becomes of the others.
        await using closing = new AsyncDisposableStack();
        closing.defer(() => cube?.close(complete));
        closing.defer(() => saveSpectra(complete));
        closing.defer(() => store!.close(complete));
        collector.flush();
      },
    };
  },
});
