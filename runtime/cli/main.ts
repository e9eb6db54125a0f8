// The agaflow command.
import { CommanderError } from "commander";
import { isExpected } from "../sdk/errors.ts";
import { EXIT } from "./common.ts";
import { makeProgram } from "./program.ts";

try {
  await makeProgram().parseAsync(Deno.args, { from: "user" });
} catch (error) {
  if (error instanceof CommanderError) Deno.exit(error.exitCode && EXIT.refused);
  // Whoever reads our output, such as head, has seen enough.
  if (error instanceof Deno.errors.BrokenPipe) Deno.exit();
  if (!isExpected(error)) throw error;
  console.error(`error: ${error.message}`);
  Deno.exitCode ||= EXIT.refused;
}
// Ports and threads that a run has left must not keep the process alive.
Deno.exit();
