// The status in Prometheus's text format. Counters start again with each run.
import type { Alarms } from "./alarms/alarms.ts";
import type { ActorStatus, Status } from "./api.ts";

type Sample = [labels: Record<string, string>, value: number];

const STATES: Status["state"][] = ["idle", "configured", "starting", "paused", "running"];

const quote = (text: string): string => `"${text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")}"`;

function family(name: string, help: string, samples: Sample[]): string {
  const lines = samples.map(([labels, value]) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}=${quote(text)}`);
    return `agaflow_${name}${pairs.length > 0 ? `{${pairs}}` : ""} ${value}\n`;
  });
  const type = name.endsWith("_total") ? "counter" : "gauge";
  return `# HELP agaflow_${name} ${help}\n# TYPE agaflow_${name} ${type}\n${lines.join("")}`;
}

export function metricsOf(status: Status, watch?: Pick<Alarms, "raised" | "disks">): Response {
  const { run, state, fraction, actors, channels, crystals, alarms } = status;
  const groupOf = new Map(actors.map(({ name, group }) => [name, group]));
  const ofActors = (read: (actor: ActorStatus) => number | boolean): Sample[] =>
    actors.map((actor) => [{ actor: actor.name, stage: actor.group }, Number(read(actor))]);
  const ofChannels = (key: "fill" | "dropped"): Sample[] =>
    channels.map(({ from, to, [key]: value }) => [{ from, to, stage: groupOf.get(to)! }, value]);
  const ifKnown = (value?: number, labels = {}): Sample[] => value === undefined ? [] : [[labels, value]];
  const byReason = (key: "rejected" | "counted" | "lost"): Sample[] =>
    actors.flatMap(({ name, group, account }) =>
      Object.entries(account[key] ?? {}).map((
        [reason, count],
      ): Sample => [{ actor: name, stage: group, reason }, count])
    );
  const raised = Object.entries(watch?.raised ?? {});
  const text = [
    family("run_number", "The number of the run.", ifKnown(run)),
    family("run_state", "1 for the run's state.", STATES.map((each) => [{ state: each }, Number(each === state)])),
    family("run_progress_ratio", "How much of a replay's input has been read.", ifKnown(fraction)),
    family("frames_in_total", "Frames that an actor has taken.", ofActors(({ account }) => account.in)),
    family("frames_out_total", "Frames that an actor has given.", ofActors(({ account }) => account.out)),
    family("frames_rejected_total", "Frames that an actor has rejected, by reason.", byReason("rejected")),
    family("network_incidents_total", "What an actor has met on the network without harm.", byReason("counted")),
    family("network_losses_total", "What an actor has lost on the network.", byReason("lost")),
    family("busy_seconds_total", "Time that an actor has spent on frames.", ofActors(({ busySeconds }) => busySeconds)),
    family("actor_masked", "1 while an actor is masked.", ofActors(({ masked }) => masked)),
    family("queue_fill_ratio", "How full a queue is.", ofChannels("fill")),
    family("queue_dropped_frames_total", "Frames that found a lossy queue full.", ofChannels("dropped")),
    family(
      "crystal_frames_total",
      "Frames of a crystal that have entered the run.",
      crystals.map(({ name, frames }) => [{ crystal: name }, frames]),
    ),
    family(
      "disk_free_bytes",
      "Room on a disk that the run writes to.",
      watch?.disks.all.flatMap(({ folder, freeBytes }) => ifKnown(freeBytes, { folder })) ?? [],
    ),
    family("alarm", "1 while an alarm stands.", alarms.map(({ kind, subject }) => [{ kind, subject }, 1])),
    family("alarms_raised_total", "Alarms that have been raised.", raised.map(([kind, count]) => [{ kind }, count])),
  ].join("");
  return new Response(text, { headers: { "content-type": "text/plain; version=0.0.4; charset=utf-8" } });
}
