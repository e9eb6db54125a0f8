import { anyEvent, defineActor, energy, outputFile, text } from "agaflow";
import { writeOutputFile } from "../../runtime/storage/output_file.ts";

export default defineActor({
  summary: "Writes a web page with a run's spectra, hit map and accounts, and its quality if the events hold truth.",
  role: "consumer",
  unordered: true,
  options: {
    file: outputFile("The page to write.").default("report.html"),
    title: text("Its heading.").default("agaflow run"),
    max_energy: energy("Where the spectra end. By default, a little past 99 % of their counts.").min("10 keV").max(
      "100 MeV",
    ).optional(),
  },
  trigger: { needs: [anyEvent] },
  async start({ options, catalogue }) {
    const [{ FigureCollector }, { pageOf }] = await Promise.all([import("./figures.ts"), import("./page.ts")]);
    const collector = new FigureCollector(catalogue);
    let begun = false;
    return {
      beginRun: () => void (begun = true),
      frame: (event) => collector.add(event),
      async close({ complete, accounts }): Promise<void> {
        if (!begun) return;
        const page = pageOf({ title: options.title, complete, accounts, ...collector.figures(options.max_energy) });
        await writeOutputFile(options.file, page, complete);
      },
    };
  },
});
