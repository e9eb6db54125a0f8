import {
  choice,
  defineActor,
  duration,
  energy,
  eventData,
  eventPsa,
  flag,
  inputFiles,
  inputPath,
  integer,
  psa,
  recoil,
  truth,
} from "agaflow";
import { A180, parsePositionTable } from "../../kernels/geometry/mod.ts";
import { MAX_EMITTED, Transport, transportKernel } from "../../kernels/transport/mod.ts";
import { HIT_OPTIONS, responseOf } from "../../kernels/transport/options.ts";
import { InputStream } from "../../runtime/storage/input/input_stream.ts";
import { loadKernel } from "../../runtime/storage/kernels.ts";
import { readTextIfPresent } from "../../runtime/storage/text_file.ts";
import { Decays } from "./decays.ts";
import { Geant4Text } from "./formats.ts";
import { linesOf } from "./lines.ts";

export default defineActor({
  summary: "Reads the output of the AGATA Geant4 simulation, and gives the hits that a detector would report.",
  role: "producer",
  options: {
    files: inputFiles("GammaEvents or CSV files: plain, gzip or zstd."),
    geometry: inputPath(
      "The CrystalPositionLookUpTable of the simulated array. Without one, the built-in 180 crystals.",
    )
      .optional(),
    multiplicity: integer("How many consecutive events of the files merge into one.").min(1).max(MAX_EMITTED).default(
      1,
    ),
    emit: choice("Built events, or loose data:psa frames for an event builder.", ["events", "hits"]).default("events"),
    interval: duration("The time from one event to the next.").min("10 ns").max("1 s").default("100 us"),
    recoil_frames: flag("Adds a data:recoil frame, with the emitter that the file gives, to each event with hits.")
      .default(false),
    csv_energy: energy("The energy that truth gives the gamma rays of a CSV file, which does not say it.").min(0)
      .default(0),
    ...HIT_OPTIONS,
  },
  trigger: { gives: [eventData, eventPsa, psa, truth, recoil] },

  async start({ options, source, warn }) {
    const { files, geometry: table } = options;
    const geometry = table ? parsePositionTable(readTextIfPresent(table)!, table) : A180;
    const transport = new Transport((await loadKernel(transportKernel)).module);
    const decays = new Decays(transport, options);
    transport.setResponse(responseOf(options.response));
    const totalBytes = files.reduce((sum, path) => sum + Deno.statSync(path).size, 0);
    let readBytes = 0;

    async function* readChunks(): AsyncGenerator<void> {
      for (const path of files) {
        using stream = await InputStream.open(path);
        const text = new Geant4Text(path, geometry, options.csv_energy, decays), before = readBytes;
        decays.source = source(path, "line");
        for await (const lines of linesOf(stream)) {
          for (const line of lines) text.add(line);
          readBytes = before + stream.storedPosition;
          yield;
        }
        text.end();
      }
      if (decays.events < options.multiplicity) {
        warn(`the files end early for the last event: its multiplicity is ${decays.events}`);
      }
      decays.flush();
    }

    const chunks = readChunks();
    return {
      async produce(out): Promise<boolean> {
        decays.out = out;
        return !(await chunks.next()).done;
      },
      progress: () => readBytes / totalBytes,
      close: async () => void await chunks.return(undefined),
    };
  },
});
