// A text file of any size, compressed or not, as lines.
import { InputError } from "agaflow";
import { LINE_END } from "../../kernels/common/text_table.ts";
import type { InputStream } from "../../runtime/storage/input/input_stream.ts";

const CHUNK_BYTES = 1 << 18;
const LONGEST_LINE = 1 << 20;

/** Yields the lines of one chunk at a time. */
export async function* linesOf(stream: InputStream): AsyncGenerator<string[]> {
  const chunk = new Uint8Array(CHUNK_BYTES), decoder = new TextDecoder();
  let rest = "", lineCount = 0;
  for (let count; (count = await stream.read(chunk)) > 0;) {
    const text = rest + decoder.decode(chunk.subarray(0, count), { stream: true });
    // A CR at the very end may be half of a CRLF.
    const whole = text.endsWith("\r") ? text.length - 1 : text.length, lines = text.slice(0, whole).split(LINE_END);
    rest = lines.pop() + text.slice(whole);
    lineCount += lines.length;
    yield lines;
    if (rest.length > LONGEST_LINE) {
      throw new InputError(`${stream.path}:${lineCount + 1}: the line is over ${LONGEST_LINE} characters long`);
    }
  }
  yield [rest];
}
