// ADF.conf: the versions of the frames in a replay's files, which the frames themselves do not carry.
import { type Row, rowsOf } from "../../../kernels/common/text_table.ts";
import { ccrystal, crystal, eventData, eventPsa, psa } from "../../adf/mod.ts";

const KEY_VERSION = "4.0";
/** The payloads of other types are passed on unread, so any version of them will do. */
const READ_TYPES = [crystal, ccrystal, psa, eventData, eventPsa];
const WITHOUT_EFFECT = ["keyfactory", "framefactory", "primarykey", "autoconf"];

interface Declared {
  row: Row;
  key: string;
  payload: string;
}

const versionAt = (row: Row, field: number): string =>
  [field, field + 1].map((at) => row.integer(at, "the version", 0, 0xffff)).join(".");

export class FrameVersions {
  #declared = new Map<string, Declared>();

  constructor(text: string, path: string) {
    for (const row of rowsOf(text, path)) {
      const word = row.word(0).replace(/:$/, "");
      if (word === "frame") {
        row.expect(9, "Frame:, then factory, name, major and minor version of the key and of the frame");
        this.#declared.set(row.word(6), { row, key: versionAt(row, 3), payload: versionAt(row, 7) });
      } else if (word === "endian") {
        if (row.word(1) !== "klittle") row.fail("only little-endian frames (kLittle) can be read");
      } else if (!WITHOUT_EFFECT.includes(word)) row.fail(`${row.fields[0]} is not a keyword of ADF.conf`);
    }
  }

  /** Throws if the frames that the line `user` asks for are declared in a version that cannot be read. */
  require(name: string, user: Row): void {
    const declared = this.#declared.get(name);
    if (!declared) return;
    const { row, key, payload } = declared, { version = payload } = READ_TYPES.find((type) => type.name === name) ?? {};
    if (key === KEY_VERSION && payload === version) return;
    const [what, given, known] = key === KEY_VERSION
      ? ["version", payload, version]
      : ["key version", key, KEY_VERSION];
    row.fail(`${name} has ${what} ${given}, but agaflow knows only ${known}. It is used at ${user.path}:${user.line}`);
  }
}
