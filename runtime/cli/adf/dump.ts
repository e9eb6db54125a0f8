import { Frame, hexId, isComposite, layout, lengthAt } from "../../adf/mod.ts";
import { catalogue, pathsOf } from "../adf_input.ts";
import { exactly, writeOut } from "../common.ts";
import { Selection, type SelectionFlags } from "./select.ts";

function contentOf(frame: Frame): object {
  const { data, offset, length, id } = frame, frames = [];
  if (!isComposite(id)) return catalogue.describe(frame) ?? { payload: frame.bytes.subarray(layout.KEY_BYTES).toHex() };
  for (let at = offset + layout.KEY_BYTES; at < offset + length; at += lengthAt(data, at)) {
    frames.push(describe(new Frame().moveTo(data, at)));
  }
  return { frames };
}

function describe(frame: Frame): object {
  const { id, length, eventNumber, exactTimestamp } = frame;
  return {
    type: catalogue.nameOf(id),
    id: hexId(id),
    length,
    eventNumber,
    timestamp: exactly(exactTimestamp),
    ...contentOf(frame),
  };
}

/** A 32-bit float is printed with the fewest digits that give it back; one that JSON has no number for, as text. */
function tidy(_key: string, value: unknown): unknown {
  if (typeof value !== "number" || Number.isSafeInteger(value)) return value;
  if (!Number.isFinite(value)) return String(value);
  for (let digits = 6; digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === Math.fround(value)) return short;
  }
  return value;
}

export async function dump(patterns: string[], flags: SelectionFlags): Promise<void> {
  await printFrames(pathsOf(patterns), flags);
}

/** Returns how many frames it printed. */
export async function printFrames(paths: string[], flags: SelectionFlags): Promise<number> {
  let lines = "", count = 0;
  await new Selection(flags).read(
    paths,
    (frame) => (lines += `${JSON.stringify(describe(frame), tidy)}\n`, count++),
    () => (writeOut(lines), lines = ""),
  );
  return count;
}
