// What one line of a chain becomes.
import type { Row } from "../../../kernels/common/text_table.ts";
import type { Written } from "../../sdk/options.ts";
import type { Chain, Link } from "./chains.ts";
import type { FemulDirectory } from "./directory.ts";

/** An option's value, and the line that a fault in it is blamed on. */
export type Sourced = [value: Written, row: Row];

export interface Step {
  /** Its usual name in the topology. */
  name: string;
  use: string;
  options: Record<string, Sourced | undefined>;
  /** A var that its options use, and that only the user can fill. */
  needs?: string;
}

/** What is known of the frames at a place in a chain. A translation brings it up to date. */
export interface Stream {
  /** The type of the outermost frames. */
  key?: string;
  holdsHits?: boolean;
  /** Those that preprocessing marks. */
  deadSegments?: number[];
  /** The tracker's position table, once the events are tracked. */
  geometry?: Sourced;
  /** Why its crystal is left out. */
  uncalibrated?: string;
}

/** One input of a builder. One that was left out has no name. */
export interface Queue extends Stream {
  name?: string;
}

export interface Site {
  directory: FemulDirectory;
  chain: Chain;
  link: Link;
  /** The text and path of the actor's settings. */
  settings(): [string, string];
  stream: Stream;
  queues: Queue[];
  /** The vars that the user gave. */
  given: ReadonlySet<string>;
}

/** Gives nothing for an actor that is switched off. */
export type Translation = (site: Site) => Step | undefined;

/** Undefined without the row. */
export const from = (row: Row | undefined, value: (row: Row) => Written): Sourced | undefined =>
  row && [value(row), row];

export const ticksAt = (row: Row, field: number, what: string, least = 0): string =>
  `${row.integer(field, what, least, 2 ** 48)} ticks`;

/** A flag is on by itself, or followed by 0 or 1. */
export const isOn = (row: Row | undefined): row is Row =>
  row !== undefined && (row.fields.length === 1 || row.integer(1, "the switch", 0, 1) === 1);

export function refuseKeyword(row: Row | undefined, reason: string): void {
  row?.fail(`${row.fields[0]} cannot be honoured: ${reason}`);
}
