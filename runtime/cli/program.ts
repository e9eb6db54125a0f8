// All the commands. Each loads what it needs only when it runs, so that the others start fast.
import { Command } from "commander";
import project from "../../package.json" with { type: "json" };
import * as actors from "./actors.ts";
import * as adf from "./adf.ts";
import * as agent from "./agent.ts";
import * as basis from "./basis.ts";
import * as calibrate from "./calibrate.ts";
import * as coincidences from "./coincidences.ts";
import * as conditions from "./conditions.ts";
import * as ctl from "./ctl.ts";
import * as graph from "./graph.ts";
import * as importing from "./import.ts";
import * as lab from "./lab.ts";
import * as plugin from "./plugin.ts";
import * as replay from "./replay.ts";
import * as run from "./run.ts";
import * as runs from "./runs.ts";
import * as schema from "./schema.ts";
import * as top from "./top.ts";
import * as validate from "./validate.ts";

const COMMANDS = [
  run,
  replay,
  validate,
  graph,
  actors,
  schema,
  adf,
  coincidences,
  ctl,
  top,
  agent,
  runs,
  calibrate,
  conditions,
  basis,
  importing,
  plugin,
  lab,
];

export function makeProgram(): Command {
  const program = new Command("agaflow").description(project.description).version(project.version).exitOverride();
  for (const command of COMMANDS) command.declare(program);
  return program;
}
