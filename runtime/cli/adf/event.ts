import { InputError } from "../../adf/error.ts";
import { pathsOf, type ReadingFlags, ticksOf } from "../adf_input.ts";
import { EXIT } from "../common.ts";
import { printFrames } from "./dump.ts";

export async function event(pattern: string, times: string[], flags: ReadingFlags): Promise<void> {
  const paths = pathsOf([pattern]), absent = [];
  for (const ticks of times.map((time) => String(ticksOf(time, Math.round)))) {
    if (await printFrames(paths, { ...flags, from: ticks, to: ticks, wait: false }) === 0) absent.push(ticks);
  }
  if (absent.length === 0) return;
  Deno.exitCode = EXIT.incomplete;
  throw new InputError(
    `no frame of ${pattern} has the timestamp ${absent.join(" or ")}. ` +
      `For the next one: agaflow adf dump ${pattern} --from ${absent[0]} --limit 1`,
  );
}
