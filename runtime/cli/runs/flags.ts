// What the commands that read the run catalogue share.
import { Argument, type Command, InvalidArgumentError } from "commander";
import type { RunCatalogue } from "../../storage/catalogue/catalogue.ts";
import { wholeNumber } from "../common.ts";

export interface CatalogueFlags {
  catalogue?: string;
  moved?: [from: string, to: string][];
  json?: boolean;
}

export const withCatalogue = (command: Command): Command =>
  command.option("--catalogue <path>", "a catalogue, or the output folder that has it (default: the working folder)");

export const withRun = (command: Command): Command =>
  withCatalogue(command).addArgument(
    new Argument("[run]", "its number (default: the latest)")
      .argParser((text) => wholeNumber(Number.MAX_SAFE_INTEGER)(text.replace(/^run_/, ""))),
  );

export const withMoved = (command: Command): Command =>
  command.option(
    "--moved <old=new>",
    "where a file or folder of the run is now; may be repeated",
    (text, earlier: string[][] = []) => {
      const parts = /^(.+?)=(.+)$/.exec(text);
      if (!parts) throw new InvalidArgumentError("Give two paths, as in /data=/archive/data.");
      return [...earlier, parts.slice(1)];
    },
  );

export async function catalogueOf({ catalogue = "." }: CatalogueFlags): Promise<RunCatalogue> {
  return (await import("../../storage/catalogue/catalogue.ts")).RunCatalogue.at(catalogue);
}
