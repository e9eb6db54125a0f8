import { defineActor, Frame, integer, outputFile } from "agaflow";
import { writeOutputFile } from "../../../runtime/storage/output_file.ts";

export default defineActor({
  summary: "Writes down the transitions that it gets, with the timestamps of the frames between them.",
  role: "consumer",
  records: true,
  options: {
    file: outputFile(),
    chunk_every: integer("Frames.").optional(),
  },
  preferredBatchBytes: () => 5000,
  start({ options, run, requestChunk }) {
    const log = [], view = new Frame();
    let sinceEnable = 0;
    return {
      transition(transition) {
        log.push({ ...transition, run: run.number, after: [] });
        if (transition.kind === "enable") sinceEnable = 0;
      },
      batch({ batch }) {
        for (let frame = 0; frame < batch.count; frame++) {
          log.at(-1).after.push(batch.view(frame, view).timestamp);
          if (++sinceEnable === options.chunk_every) requestChunk();
        }
      },
      close: async ({ complete }) =>
        void (log.length > 1 && await writeOutputFile(options.file, JSON.stringify(log), complete)),
    };
  },
});
