import type { Command } from "commander";
import type { GateFlags } from "./coincidences/gate.ts";
import { collect, example, wholeNumber, withWorkers } from "./common.ts";

export function declare(program: Command): void {
  withWorkers(program.command("coincidences")).description(
    "put new gates on the events that the coincidences actor has stored",
  )
    .argument("<store...>", "files that the actor has stored, or patterns")
    .option(
      "-g, --gate <gate>",
      "an energy gate, such as '1170..1176 minus 1180..1192 keV'; repeat it for a double gate",
      collect,
    )
    .option("--time <gate>", "the prompt window and any random ones, such as '0..20 minus 100..400 ns'")
    .option("--reference <name>", "what times count from, such as data:ranc0 (default: other gamma rays)")
    .option("--window <time>", "the event builder's window, if the store does not know it")
    .option("--cut <cut>", "'X in FROM..TO' or 'X vs Y in (X, Y) (X, Y) (X, Y)...'; may be repeated", collect)
    .option("--matrix", "make a gamma-gamma matrix")
    .option("--continuum <width>", "take its smooth background off; give the widest peak's width, such as '10 keV'")
    .option("--triples", "make a table of the cube's cells that hold counts")
    .option("--times", "make a spectrum of time differences")
    .option("--to <energy>", "the end of the energy axis (default: the actor's)")
    .option("--bins <n>", "bins a side (default: as wide as the actor's)", wholeNumber(2 ** 24))
    .option("-o, --output <file>", "a .json, .root or .spec file, or a table for triples (default: print the spectrum)")
    .option("--force", "replace the file if it exists")
    .option("--json", "print JSON")
    .addHelpText("after", example("coincidences events.coin -g '1170..1176 keV' -g '1329..1336 keV' -o gated.root"))
    .action(async (stores: string[], flags: GateFlags) => (await import("./coincidences/gate.ts")).gate(stores, flags));
}
