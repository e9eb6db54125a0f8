import { defineActor, outputFile } from "agaflow";
import { COMPRESS_OPTION, compressor } from "../../runtime/storage/compression.ts";
import { OutputFile } from "../../runtime/storage/output_file.ts";

export default defineActor({
  summary: "Writes the frames that it gets, and nothing else, to an ADF file.",
  role: "consumer",
  options: { file: outputFile("The file to write. A relative path starts from --out."), compress: COMPRESS_OPTION },
  async start({ options }) {
    const stored = await compressor(options.compress);
    let file: OutputFile | undefined;
    return {
      beginRun: () => void (file = new OutputFile(options.file)),
      batch: ({ batch }) => file!.write(stored(batch).frames),
      close: async ({ complete }) => void await file?.close(complete),
    };
  },
});
