// Puts ancillary detectors' time offsets into femul's EventMerger.conf.
import { fieldsOf, LINE_END, rowsOf } from "../../../kernels/common/text_table.ts";
import { psa } from "../../adf/mod.ts";
import type { Conf } from "./conf.ts";

const CORRECTIONS = ["tstampcorrect", "timestampcorrect"];

/**
 * Sets the correction of the queue that carries `type`, so that it is `ticks` more than the array's. Returns the file,
 * or undefined unless there is one merger whose keys tell that queue. event:ranc tells it only if the type `isAlone`.
 */
export function setQueueOffset(conf: Conf, type: string, ticks: number, isAlone: boolean): string | undefined {
  const [merger, another] = conf.named("EventMerger.conf");
  if (!merger || another) return undefined;
  const [path, text] = merger, rows = rowsOf(text, path);
  const keys = rows.filter((row) => row.word(0) === "keyin").map((row) => row.word(1));
  const queuesOf = (isIt: (key: string) => boolean): number[] => keys.flatMap((key, queue) => isIt(key) ? queue : []);
  const own = queuesOf((key) => key.endsWith(type) || (isAlone && key === "event:ranc"));
  const array = queuesOf((key) => key.endsWith(psa.name));
  if (own.length !== 1 || array.length !== 1) return undefined;
  const corrects = ([keyword = "", queue]: string[], wanted: number): boolean =>
    CORRECTIONS.includes(keyword.toLowerCase()) && Number(queue) === wanted;
  const arrayTicks = rows.find(({ fields }) => corrects(fields, array[0]))?.number(2, "the correction") ?? 0;
  const others = text.trimEnd().split(LINE_END).filter((line) => !corrects(fieldsOf(line), own[0]));
  conf.set(path, `${others.join("\n")}\nTstampCorrect         ${own[0]} ${ticks + arrayTicks}\n`);
  return path;
}
