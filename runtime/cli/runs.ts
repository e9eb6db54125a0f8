import type { Command } from "commander";
import * as exporting from "./runs_export.ts";
import * as list from "./runs_list.ts";
import * as recover from "./runs_recover.ts";
import * as replay from "./runs_replay.ts";
import * as show from "./runs_show.ts";
import * as verify from "./runs_verify.ts";

export function declare(program: Command): void {
  const runs = program.command("runs").description("look after recorded runs");
  for (const command of [list, show, exporting, replay, verify, recover]) command.declare(runs);
}
