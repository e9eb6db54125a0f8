import type { Command } from "commander";
import * as exporting from "./runs/export.ts";
import * as list from "./runs/list.ts";
import * as recover from "./runs/recover.ts";
import * as replay from "./runs/replay.ts";
import * as show from "./runs/show.ts";
import * as verify from "./runs/verify.ts";

export function declare(program: Command): void {
  const runs = program.command("runs").description("look after recorded runs");
  for (const command of [list, show, exporting, replay, verify, recover]) command.declare(runs);
}
