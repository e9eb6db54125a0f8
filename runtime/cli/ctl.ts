import type { Command } from "commander";
import type { Status } from "../monitor/api.ts";
import { stepValues } from "../monitor/step_values.ts";
import { formatCount, formatSeconds } from "../sdk/format.ts";
import { example, EXIT, print, printJson } from "./common.ts";
import { ORDERS } from "./orders.ts";

interface Flags {
  connect?: string;
  json?: boolean;
}

function headline({ run, state, step, seconds = 0, last }: Status): string {
  if (run === undefined) {
    return last
      ? `No run. Run ${last.run} ended ${
        last.complete ? "complete" : `incomplete: ${last.failures[0] ?? "it was interrupted"}`
      }.`
      : "No run.";
  }
  const variables = Object.entries(step ?? {}).map(([name, value]) => `, ${name}=${value}`).join("");
  return `Run ${run} is ${state} after ${formatSeconds(seconds)}${variables}.`;
}

async function details({ actors = [], warnings = [], alarms }: Status): Promise<string[]> {
  if (actors.length === 0) return [];
  const [{ formatAccounts }, { sumAccounts }] = await Promise.all([
    import("./run_report.ts"),
    import("../adf/account.ts"),
  ]);
  const groups = [...Map.groupBy(actors, ({ name }) => name.split("/")[0])];
  const conditions = (["failed", "masked"] as const).flatMap((condition) => {
    const names = actors.filter((actor) => actor[condition]).map(({ name }) => name);
    return names.length > 0 ? `${formatCount(names.length)} ${condition}: ${names.join(", ")}` : [];
  });
  return [
    formatAccounts(
      Object.fromEntries(groups.map(([name, members]) => [name, sumAccounts(members.map(({ account }) => account))])),
    ),
    ...conditions,
    ...alarms.flatMap(({ kind, text }) => kind === "failed_actor" ? [] : `alarm: ${text}`),
    ...warnings.map((text) => `warning: ${text}`),
  ];
}

async function send({ connect, json }: Flags, order?: object): Promise<void> {
  const { call, findTarget } = await import("../monitor/client.ts");
  const status = await call<Status>(findTarget(connect), order ? "/api/control" : "/api/status", order);
  if (order && status.last?.complete === false) Deno.exitCode = EXIT.incomplete;
  if (json) printJson(status);
  else print([headline(status), ...order ? [] : await details(status)].join("\n"));
}

/** The token is in the fragment, which a browser sends to nobody. */
async function printUrl({ connect, json }: Flags): Promise<void> {
  const [{ call, findTarget }, { formatAddress }] = await Promise.all([
    import("../monitor/client.ts"),
    import("../storage/net/address.ts"),
  ]);
  const target = findTarget(connect);
  await call(target, "/api/token", {});
  const url = `http://${formatAddress(target)}/#token=${encodeURIComponent(target.token!)}`;
  if (json) printJson({ url });
  else print(url);
}

const EXAMPLE_WORDS = { name: " 07B", values: " distance=120" };

export function declare(program: Command): void {
  const ctl = program.command("ctl").configureHelp({ showGlobalOptions: true })
    .description("control a run that was started with --listen")
    .option("--connect <[host:]port>", "the run to talk to (default: your only one on this machine)")
    .option("--json", "print the status as JSON")
    .addHelpText("after", example("ctl status", "ctl next-step distance=120", "ctl restart 07B"));
  ctl.command("status").description("show the state, the accounts and any alarms")
    .addHelpText("after", example("ctl status --connect 8080 --json"))
    .action(() => send(ctl.opts()));
  ctl.command("url").description("print a link that opens the dashboard with the right to control the run")
    .addHelpText("after", example("ctl url"))
    .action(() => printUrl(ctl.opts()));
  for (const [order, { summary, takes }] of Object.entries(ORDERS)) {
    const command = ctl.command(order).description(summary)
      .addHelpText("after", example(`ctl ${order}${takes ? EXAMPLE_WORDS[takes] : ""}`));
    if (takes === "name") {
      command.argument("<name>", "a crystal or an actor").action((name: string) => send(ctl.opts(), { order, name }));
    } else if (takes) {
      command.argument("[name=value...]", "values that are recorded with the transition").action((given: string[]) =>
        send(ctl.opts(), { order, values: stepValues(given) })
      );
    } else command.action(() => send(ctl.opts(), { order }));
  }
}
