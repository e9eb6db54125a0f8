import { defineActor, outputFile } from "agaflow";
import { OutputFile } from "../../runtime/storage/output_file.ts";

export default defineActor({
  summary: "Writes the frames that it gets, and nothing else, to a plain ADF file.",
  role: "consumer",
  options: { file: outputFile("The file to write. A relative path starts from --out.") },
  start({ options }) {
    let file: OutputFile | undefined;
    return {
      beginRun: () => void (file = new OutputFile(options.file)),
      batch: ({ batch }) => file!.write(batch.frames),
      close: async ({ complete }) => void await file?.close(complete),
    };
  },
});
