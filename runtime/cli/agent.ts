import { availableParallelism, hostname } from "node:os";
import type { Command } from "commander";
import { InputError } from "../adf/error.ts";
import type { Allowance } from "../cluster/bounds.ts";
import type { NatsSettings } from "../cluster/connection.ts";
import { withNatsFiles } from "./cluster_flags.ts";
import { collect, example, EXIT, MOST_WORKERS, wholeNumber } from "./common.ts";
import { onSignals } from "./signals.ts";

async function agent(flags: NatsSettings & Allowance & { name: string; workers: number }): Promise<void> {
  const { name, workers } = flags;
  if (workers === 0) throw new InputError("an agent needs at least one worker: only a worker can be confined");
  const [{ Agent }, { Bounds }, { Connection }, { builtInActors, identityOf }] = await Promise.all([
    import("../cluster/agent.ts"),
    import("../cluster/bounds.ts"),
    import("../cluster/connection.ts"),
    import("./built_ins.ts"),
  ]);
  const bounds = new Bounds(flags, builtInActors()), stopped = Promise.withResolvers<void>();
  await using connection = await Connection.open(flags, `agaflow agent ${name}`, console.error);
  await using _agent = await Agent.join(
    connection,
    { name, workers, program: identityOf().hash },
    bounds,
    console.error,
  );
  using _signals = onSignals(() => stopped.resolve());
  console.error(`${name} has joined ${flags.nats}, with ${workers} ${workers === 1 ? "worker" : "workers"}.`);
  const refusal = await Promise.race([stopped.promise, connection.nats.closed()]);
  if (!refusal) return;
  Deno.exitCode = EXIT.incomplete;
  throw new InputError(`the NATS server has turned this agent away: ${refusal.message}`);
}

export function declare(program: Command): void {
  const command = program.command("agent").description("lend this host to the runs of a cluster")
    .requiredOption("--nats <url>", "the NATS server")
    .option("--name <name>", "what host: calls it in a topology", hostname())
    .option("--workers <n>", "worker threads for each run", wholeNumber(MOST_WORKERS), availableParallelism())
    .option("--read <folder>", "a folder that runs may read; may be repeated", collect)
    .option("--write <folder>", "a folder that runs may read and write; may be repeated", collect)
    .option("--allow-net", "let actors use the network, as a readout does");
  withNatsFiles(command)
    .addHelpText("after", example("agent --nats nats://daq:4222 --read /data --write /data/out"))
    .action(agent);
}
