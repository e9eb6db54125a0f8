// Text tables: lines of fields between blanks, with `#` comments. Every fault names the file and the line.
import { InputError } from "../../runtime/adf/error.ts";

const DECIMAL = /^[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?$/i;
const LONGEST_QUOTE = 40;
/** Rows take ten times the room of their text, so a data file that is given by mistake is refused. */
const LONGEST_TABLE = 16e6;

export const LINE_END = /\r\n|\r|\n/;

export class Row {
  constructor(readonly fields: string[], readonly path: string, readonly line: number) {}

  fail(message: string): never {
    throw new InputError(`${this.path}:${this.line}: ${message}`);
  }

  /** Refuses a line with any other number of fields. `names` says what they are. */
  expect(count: number, names: string): this {
    return this.fields.length === count
      ? this
      : this.fail(`expected ${count} fields (${names}), but the line has ${this.fields.length}`);
  }

  /** A field in lower case. */
  word(index: number): string {
    return (this.fields[index] ?? "").toLowerCase();
  }

  number(index: number, what: string): number {
    const field = this.fields[index] ?? this.fail(`${what} is missing`), value = Number(field);
    if (DECIMAL.test(field) && Number.isFinite(Math.fround(value))) return value;
    return this.fail(`${what} is ${JSON.stringify(field.slice(0, LONGEST_QUOTE))}, which is not a usable number`);
  }

  /** The fields x, y and z. */
  vector(start: number): [number, number, number] {
    return [this.number(start, "x"), this.number(start + 1, "y"), this.number(start + 2, "z")];
  }

  integer(index: number, what: string, least: number, greatest: number): number {
    const value = this.number(index, what);
    if (Number.isInteger(value) && value >= least && value <= greatest) return value;
    const allowed = least === greatest ? least : `a whole number from ${least} to ${greatest}`;
    return this.fail(`${what} is ${this.fields[index]}, but must be ${allowed}`);
  }
}

/** The fields of one line, or none if it is blank or a comment. */
export function fieldsOf(line: string, separator: RegExp = /\s+/): string[] {
  const comment = line.indexOf("#"), content = (comment < 0 ? line : line.slice(0, comment)).trim();
  return content === "" ? [] : content.split(separator);
}

/** The lines of a text that hold fields. `path` is for messages. */
export function rowsOf(text: string, path: string): Row[] {
  if (text.length > LONGEST_TABLE) {
    throw new InputError(`${path} is over ${LONGEST_TABLE / 1e6} MB, too large for a table`);
  }
  return text.split(LINE_END).map((line, index) => new Row(fieldsOf(line), path, index + 1))
    .filter(({ fields }) => fields.length > 0);
}
