import { Buffer } from "node:buffer";
import { defineActor, InputError, inputPath } from "agaflow";

export default defineActor({
  summary: "Fails unless its input is a file's bytes, over and over.",
  role: "consumer",
  options: { file: inputPath() },
  start({ options }) {
    const expected = Deno.readFileSync(options.file);
    let position = 0;
    return {
      batch({ batch }): void {
        for (let { frames } = batch; frames.length > 0;) {
          const at = position % expected.length, part = expected.subarray(at, at + frames.length);
          if (Buffer.compare(part, frames.subarray(0, part.length)) !== 0) {
            throw new InputError(`the frames differ from the file after byte ${position}`);
          }
          position += part.length, frames = frames.subarray(part.length);
        }
      },
    };
  },
});
