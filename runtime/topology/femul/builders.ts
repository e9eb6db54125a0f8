// EventBuilder and EventMerger, which join several chains, and BasicATSB, which builds events within one.
import type { Row } from "../../../kernels/common/text_table.ts";
import { InputError, isComposite, MESSAGE_IDS, psa } from "../../adf/mod.ts";
import { suggest } from "../../sdk/setting.ts";
import { from, refuseKeyword, type Site, type Sourced, ticksAt, type Translation } from "./step.ts";

const USUAL_KEY_OUT = "event:data";
/** The ids of these are not public. */
const ANCILLARY_EVENT = /^event:(data:ranc\d)$/;
const MOST_FOLD = 100_000;

/** The name of a frame type, once its version is known to be readable. */
export function keyAt({ directory }: Site, row: Row, field = 1): string {
  const key = row.word(field), names = [...MESSAGE_IDS.keys()];
  if (!MESSAGE_IDS.has(key) && !ANCILLARY_EVENT.test(key)) row.fail(`unknown key "${key}". ${suggest(key, names)}`);
  directory.versions.require(key, row);
  if (key.endsWith(psa.name)) directory.versions.require(psa.name, row);
  return key;
}

/** The type by which an event is known to hold such frames, at any depth. */
export const soughtAs = (key: string): string => ANCILLARY_EVENT.exec(key)?.[1] ?? key;
const writtenAs = (key: string): string => ANCILLARY_EVENT.test(key) ? "event:ranc" : key;

function wrapperOf(site: Site, row: Row | undefined): Record<string, Sourced> {
  if (row?.word(1) === "none") return site.stream.key = undefined, { wrap: [false, row] };
  const key = row ? keyAt(site, row) : USUAL_KEY_OUT, type = site.stream.key = writtenAs(key);
  if (!isComposite(MESSAGE_IDS.get(type)!)) row!.fail(`${key} cannot hold other frames`);
  if (type !== key) site.directory.warn(row!, `the id of ${key} is not public, so its events are written as ${type}`);
  return { type: [type, row ?? site.link.row] };
}

const BUILDER_KEYWORDS = {
  Window: 1,
  TstampWindow: [1, 2],
  BuilderType: 2,
  keyIn: 1,
  keyOut: 1,
  MinFold: 1,
  MandatoryKey: 1,
  TstampCorrect: 2,
  TimestampCorrect: 2,
} as const;

function windowOf(rows: (Row | undefined)[], path: string): Sourced {
  const [row, second] = rows.filter((row) => row !== undefined);
  if (!row) throw new InputError(`${path}: there is no Window`);
  second?.fail(`line ${row.line} gives the window too`);
  if (row.fields.length === 3 && row.word(1) !== "timestamp") {
    refuseKeyword(row, "events are built by timestamp, within a width. Write Window and that width");
  }
  return [ticksAt(row, row.fields.length - 1, "the window"), row];
}

function offsetsOf({ directory, queues }: Site, rows: Row[], keys: string[]): Sourced | undefined {
  const offsets: Record<string, string> = {}, lines = new Map<number, number>();
  for (const row of rows) {
    const number = row.integer(1, "the queue", 0, MOST_FOLD), offset = ticksAt(row, 2, "the correction", -(2 ** 48));
    if (lines.has(number)) row.fail(`queue ${number} is corrected twice, first on line ${lines.get(number)}`);
    lines.set(number, row.line);
    if (row.number(2, "the correction") === 0) continue;
    const { name, key = keys[number] } = queues[number] ?? {};
    if (number >= queues.length) directory.warn(row, `this topology has no queue ${number}, so nothing is corrected`);
    else if (keys.length === queues.length && key !== keys[number]) {
      row.fail(`queue ${number} is ${key} by the order of the chains, but ${keys[number]} by keyIn. Make them agree`);
    }
    if (name) offsets[name] = offset;
  }
  return Object.keys(offsets).length > 0 ? [offsets, rows[0]] : undefined;
}

export const builder: Translation = (site) => {
  const { directory, link, settings, queues, stream } = site, file = settings();
  const keywords = directory.keywords(file, BUILDER_KEYWORDS, [
    "keyIn",
    "MandatoryKey",
    "TstampCorrect",
    "TimestampCorrect",
  ]);
  const keys = keywords.all("keyIn").filter((row) => row.word(1) !== "none").map((row) => writtenAs(keyAt(site, row)));
  stream.holdsHits ||= keys.some((key) => key.endsWith(psa.name));

  // femul's fold counts queues. One crystal gives one frame a window, but a merger's queue may give several.
  const { MinFold } = keywords, asked = MinFold?.integer(1, "the fold", 0, MOST_FOLD) ?? 1;
  const fold = Math.min(asked, queues.length), kinds = new Set(keys).size;
  if (fold < asked) {
    // One Conf serves topologies with and without the ancillaries, whose queues the fold then counts in vain.
    const absent = [...new Set(keys)].filter((key) =>
      !key.endsWith(psa.name) && !queues.some((queue) => (queue.key ?? key) === key)
    );
    if (absent.length === 0 || asked > keys.length) {
      refuseKeyword(
        MinFold,
        `no event could have a fold of ${asked}, as the topology has ${queues.length} queues here`,
      );
    }
    directory.warn(
      MinFold!,
      `no chain gives ${absent.join(" or ")}, so MinFold ${asked} is taken as ${fold}: events without it are kept`,
    );
  }
  const foldRow = fold > 1 ? MinFold : undefined;
  return {
    name: link.name.toLowerCase() === "eventmerger" ? "merge" : "build",
    use: "event-builder",
    options: {
      window: windowOf([keywords.Window, keywords.TstampWindow, keywords.BuilderType], file[1]),
      offsets: offsetsOf(site, [...keywords.all("TstampCorrect"), ...keywords.all("TimestampCorrect")], keys),
      min_fold: from(foldRow, () => fold),
      fold_of: from(kinds >= queues.length ? foldRow : undefined, () => "types"),
      mandatory: from(
        keywords.MandatoryKey,
        () => keywords.all("MandatoryKey").map((row) => soughtAs(keyAt(site, row))),
      ),
      ...wrapperOf(site, keywords.keyOut),
    },
  };
};

export const streamBuilder: Translation = (site) => {
  const file = site.settings();
  const { timewindow, "ikey:": input, "okey:": output } = site.directory.keywords(file, {
    timewindow: 1,
    "ikey:": 3,
    "okey:": 1,
  });
  if (!timewindow) throw new InputError(`${file[1]}: there is no timewindow`);
  return {
    name: "build",
    use: "event-builder",
    options: {
      window: [ticksAt(timewindow, 1, "the window"), timewindow],
      min_fold: from(input, (row) => row.integer(2, "the least fold", 0, MOST_FOLD) || 1),
      max_fold: from(input, (row) => row.integer(3, "the greatest fold", 1, MOST_FOLD)),
      mandatory: from(input, (row) => soughtAs(keyAt(site, row))),
      ...wrapperOf(site, output),
    },
  };
};
