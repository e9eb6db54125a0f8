// What `agaflow top` shows, laid out for a size.
import type { Status } from "../../monitor/api.ts";
import { formatCount } from "../../sdk/format.ts";
import {
  type Crystal,
  crystalsOf,
  FULL,
  fullScale,
  hertz,
  percent,
  runLine,
  summarise,
  timeOfDay,
} from "../../web/dashboard/summary.ts";

type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";
type Piece = [text: string, style?: Style];
export type Line = (string | Piece)[];

const BAR_CELLS = 4, MOST_NAME = 20, LEVELS = "▁▂▃▄▅▆▇█";
const LEAST_LOG_ROWS = 3, LEAST_SECTION_ROWS = 3;
const LEVEL_STYLES = { info: undefined, warning: "yellow", alarm: "red" } as const;

function gauge(share?: number): Line {
  if (share === undefined) return [" ".repeat(BAR_CELLS + 7)];
  const cells = Math.round(BAR_CELLS * share);
  return [percent(share).padStart(6), " ", ["█".repeat(cells), share >= FULL ? "yellow" : "cyan"], [
    "·".repeat(BAR_CELLS - cells),
    "dim",
  ]];
}

function actorLines(status: Status): Line[] {
  const { actors, channels, bottleneck } = summarise(status);
  const names = actors.map(({ name, count }) => name.slice(0, MOST_NAME) + (count > 1 ? ` ×${count}` : ""));
  const width = Math.max("ACTOR".length, ...names.map(({ length }) => length));
  const lines = actors.map(({ name, rate, busy, rejected, failed, masked }, index): Line => {
    const links = channels.filter(({ to }) => to === name),
      dropped = links.reduce((sum, link) => sum + link.dropped, 0);
    const fills = links.flatMap(({ fill }) => fill ?? []), isSlowest = name === bottleneck;
    return [
      [names[index].padEnd(width), failed ? "red" : isSlowest ? "yellow" : undefined],
      hertz(rate).padStart(9),
      ...gauge(busy),
      ...gauge(fills.length > 0 ? Math.max(...fills) : undefined),
      [` ${formatCount(dropped)}`.padStart(8), dropped > 0 ? "red" : "dim"],
      [` ${formatCount(rejected)}`.padStart(9), rejected > 0 ? undefined : "dim"],
      [failed ? ` ${failed} failed` : "", "red"],
      [isSlowest ? " bottleneck" : "", "yellow"],
      [masked ? ` ${masked} masked` : "", "yellow"],
    ];
  });
  const heads = "ACTOR".padEnd(width) + "RATE".padStart(9) + "BUSY".padStart(6) + "QUEUE".padStart(BAR_CELLS + 7) +
    "DROPPED".padStart(BAR_CELLS + 9) + "REJECTED".padStart(9);
  return lines.length > 0 ? [[[heads, "dim"]], ...lines] : [];
}

const styleOf = ({ trouble, masked }: Crystal): Style => trouble ? "red" : masked ? "yellow" : "green";
const markOf = ({ trouble, masked }: Crystal): string => trouble ? "!" : masked ? "x" : "";

function wrap(cells: Line[], cellWidth: number, columns: number): Line[] {
  const across = Math.max(1, Math.floor((columns + 1) / cellWidth));
  return [...Map.groupBy(cells, (_, index) => Math.floor(index / across)).values()].map((row) => row.flat());
}

/** Each with its rate if they fit in `rows`, or else as one bar each, by cluster. */
function crystalLines(crystals: Crystal[], columns: number, rows: number): Line[] {
  if (crystals.length === 0) return [];
  const byRate = crystals.toSorted((a, b) => a.rate - b.rate), most = fullScale(crystals);
  const [lowest, highest] = [byRate[0], byRate.at(-1)!].map(({ name, rate }) => `${name} ${hertz(rate)}`);
  const head: Line = [[
    `${crystals.length} CRYSTALS  lowest ${lowest}, highest ${highest}  (! alarm, x masked)`,
    "dim",
  ]];
  const rates = wrap(
    crystals.map((
      crystal,
    ) => [crystal.name, [hertz(crystal.rate).padStart(9) + markOf(crystal).padEnd(3), styleOf(crystal)]]),
    15,
    columns,
  );
  if (rates.length < rows) return [head, ...rates];
  const clusters = [...Map.groupBy(crystals, ({ name }) => name.slice(0, -1))].map(([cluster, members]): Line => [
    [cluster, "dim"],
    ...[..."ABC"].map((shape): Piece => {
      const crystal = members.find(({ name }) => name.endsWith(shape));
      if (!crystal) return [" "];
      const bar = crystal.rate > 0 ? LEVELS[Math.ceil(LEVELS.length * crystal.rate / most) - 1] : "0";
      return [markOf(crystal) || bar, styleOf(crystal)];
    }),
    " ",
  ]);
  return [head, ...wrap(clusters, 6, columns)];
}

const atMost = (rows: number, lines: Line[]): Line[] =>
  lines.length <= rows ? lines : [...lines.slice(0, rows - 1), [[`and ${lines.length - rows + 1} more lines`, "dim"]]];

/** `lostAt` is when the program last answered, if it no longer does. */
export function screenOf(
  status: Status,
  { columns, rows }: { columns: number; rows: number },
  lostAt?: number,
): Line[] {
  const { state, alarms, log, topology = "" } = status;
  const lines: Line[] = [
    lostAt
      ? [[`NO ANSWER since ${timeOfDay(lostAt)}: the program has ended, or cannot be reached`, "red"]]
      : [[state.toUpperCase(), state === "running" ? "green" : "yellow"], [`  ${runLine(status)}`, "bold"], [
        `  ${topology.split("/").at(-1)}`,
        "dim",
      ]],
    ...atMost(
      Math.max(2, Math.floor(rows / 6)),
      alarms.map(({ since, text }) => [[`ALARM ${timeOfDay(since)} ${text}`, "red"]]),
    ),
  ];
  const room = (): number => Math.max(LEAST_SECTION_ROWS, rows - lines.length - LEAST_LOG_ROWS - 1);
  const add = (section: Line[]): unknown => section.length > 0 && lines.push([], ...section);
  add(atMost(room(), actorLines(status)));
  add(atMost(room(), crystalLines(crystalsOf(status), columns, room())));
  add(
    log.slice(-Math.max(1, rows - lines.length - 1)).map((
      { time, level, text },
    ) => [[`${timeOfDay(time)} `, "dim"], [text, LEVEL_STYLES[level]]]),
  );
  return lines.slice(0, rows);
}
