import { axis, defineActor, Filler, Frame, frameType, group, InputError, outputFile, Spectrum, table } from "agaflow";
import { checkSpectraFile, writeSpectra } from "../../runtime/storage/spectra_file.ts";

/** At the peak, while the counts are turned into text. */
const BYTES_A_BIN = 40;

export default defineActor({
  summary: "Fills spectra of one or two dimensions with the named quantities of frames, and saves them at the end.",
  role: "consumer",
  unordered: true,
  options: {
    file: outputFile("The file to write: ROOT histograms if it ends in .root, TkT's in .spec or .matr, else JSON.")
      .default("spectra.json"),
    spectra: table(
      "The spectra, by name.",
      group("", {
        x: axis("Such as { quantity: gamma.energy, from: 0, to: 2 MeV, bins: 4000 }."),
        y: axis("The second axis, for a matrix.").optional(),
        frame: frameType("The type to read, if the stream has several that hold a quantity.").optional(),
      }),
    ),
  },
  memory: ({ spectra, file }) => ({
    [file]: Object.values(spectra).reduce((sum, { x, y }) => sum + BYTES_A_BIN * x.bins * (y?.bins ?? 1), 0),
  }),
  check: "start",
  start({ options, catalogue, warn }) {
    if (Object.keys(options.spectra).length === 0) throw new InputError("spectra: name at least one spectrum");
    const named = Object.entries(options.spectra).map(([name, { x, y, frame }]) => ({
      name,
      filler: new Filler(new Spectrum(x, y), catalogue, frame),
    }));
    const spectra = Object.fromEntries(named.map(({ name, filler }) => [name, filler.spectrum]));
    checkSpectraFile(options.file, spectra, warn);
    const event = new Frame();
    let begun = false;
    return {
      beginRun: () => void (begun = true),
      batch({ batch }): void {
        for (const { filler } of named) {
          for (let frame = 0; frame < batch.count; frame++) filler.fill(batch.view(frame, event));
        }
      },
      async close({ complete }): Promise<void> {
        if (!begun) return;
        for (const { name, filler: { spectrum } } of named) {
          if (complete && spectrum.counts.every((count) => count === 0)) warn(`the spectrum ${name} is empty`);
        }
        await writeSpectra(options.file, spectra, complete);
      },
    };
  },
});
