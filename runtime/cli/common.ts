// What the commands share: exit statuses, options and printing.
import { availableParallelism } from "node:os";
import { type Command, InvalidArgumentError } from "commander";
import { formatCount } from "../sdk/format.ts";
import { writeAllSync } from "../storage/write_all.ts";
import type { PlanRequest } from "../topology/planner.ts";

export const EXIT = { complete: 0, incomplete: 1, refused: 2, interrupted: 130 };

export const MOST_WORKERS = 512;

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** The values of an option that may be repeated, and may hold several between commas. */
export const items = (texts?: string[]): string[] | undefined =>
  texts?.flatMap((text) => text.split(",")).map((text) => text.trim());

export function wholeNumber(most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from 0 to ${most}.`);
  };
}

export const example = (...lines: string[]): string =>
  `\nExample:\n${lines.map((line) => `  agaflow ${line}`).join("\n")}`;

export interface TopologyFlags {
  set?: string[];
  out?: string;
  workers: number;
  json?: boolean;
}

export const withTopology = (command: Command): Command =>
  command.argument("<topology>", "a YAML file, or the name of a shipped one")
    .option("--set <name=value>", "set a var, or an option as actor.option; may be repeated", collect);

export const withWorkers = (command: Command): Command =>
  command.option(
    "--workers <n>",
    "worker threads; 0 runs in the main thread",
    wholeNumber(MOST_WORKERS),
    availableParallelism(),
  );

export const withRunFlags = (command: Command): Command =>
  withWorkers(withTopology(command))
    .option("--out <folder>", "where relative outputs and the run report go (default: the working folder)");

export async function requestOf(topology: string, { set, out }: TopologyFlags): Promise<PlanRequest> {
  const { findTopology } = await import("./built_ins.ts");
  return { file: findTopology(topology), sets: set, out };
}

export const writeOut = (content: string | Uint8Array): void => writeAllSync(Deno.stdout, content);

export const print = (text: string): void => writeOut(`${text}\n`);
export const warn = (message: string): void => console.error(`warning: ${message}`);
export const printJson = (value: unknown): void => print(JSON.stringify(value, undefined, 2));

/** Columns of numbers are set to the right. */
export function formatTable(rows: (string | number)[][]): string {
  const cells = rows.map((row) => row.map((cell) => typeof cell === "number" ? formatCount(cell) : cell));
  const columns = cells[0].map((_, column) => ({
    width: Math.max(...cells.map((row) => row[column]?.length ?? 0)),
    numeric: rows.some((row) => typeof row[column] === "number"),
  }));
  return cells.map((row) =>
    row.map((cell, column) => cell[columns[column].numeric ? "padStart" : "padEnd"](columns[column].width)).join("  ")
      .trimEnd()
  ).join("\n");
}

/** JSON.stringify prints the result as a plain number with every digit. */
export const exactly = (integer: bigint): unknown =>
  (JSON as unknown as { rawJSON(text: string): unknown }).rawJSON(String(integer));
