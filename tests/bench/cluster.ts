// One channel between two network namespaces, through a NATS server in a third. All three share this machine's cores.
import { join } from "node:path";
import type { RunReport } from "../../runtime/cli/run_report.ts";
import { lacksNamespaces, type Process, TestCluster } from "../support/cluster.ts";
import { DENO_RUN, ROOT } from "../support/programs.ts";
import { type Actors, chain, read, type Row, save, Workbench } from "./workbench.ts";

const CHANNEL_BYTES = 1e9;
const CLOCK_TICKS_A_SECOND = 100;

function cpuSecondsOf({ child }: Process): number {
  const [user, system] = Deno.readTextFileSync(`/proc/${child.pid}/stat`).split(") ")[1].split(" ").slice(11);
  return (Number(user) + Number(system)) / CLOCK_TICKS_A_SECOND;
}

const count = (host: string): Actors[string] => (
  { use: "histogram", host, spectra: { core: { x: { quantity: "core.energy", to: "4 MeV", bins: 100 } } } }
);

function start(bench: Workbench, cluster: TestCluster, actors: Actors, ...args: string[]): Process {
  bench.writeTopology("bench.json", chain(actors));
  return cluster.run("bench.json", "--force", "--json", ...args);
}

async function* channel(
  bench: Workbench,
  cluster: TestCluster,
  what: string,
  file: string,
  ...args: string[]
): AsyncIterable<Row> {
  const parties = { "the sender": cluster.agents.a, "the server": cluster.server, "the receiver": cluster.agents.b };
  const before = Object.values(parties).map(cpuSecondsOf), wireBefore = cluster.bytesOver("b");
  const { code, stdout, stderr } = await start(bench, cluster, {
    read: { ...read(file), host: "a" },
    count: count("b"),
  }, ...args).ended;
  if (code !== 0) throw new Error(stderr);
  const { seconds, totals }: RunReport = JSON.parse(stdout), bytes = bench.sizeOf(file);
  yield { figure: `${what}: through a channel`, value: bytes / 1e6 / seconds, unit: "MB/s", atLeast: 200 };
  yield {
    figure: `${what}: on the wire`,
    value: (cluster.bytesOver("b") - wireBefore) / totals.count.in,
    unit: "B/frame",
  };
  for (const [index, [party, process]] of Object.entries(parties).entries()) {
    yield {
      figure: `${what}: cores for 1 GB/s, ${party}`,
      value: (cpuSecondsOf(process) - before[index]) / (bytes / 1e9),
      unit: "",
    };
  }
}

async function natsAlone(cluster: TestCluster): Promise<Row> {
  const script = [
    Deno.execPath(),
    ...DENO_RUN,
    join(ROOT, "tests/bench/nats_alone.ts"),
  ];
  await cluster.spawn("b", [...script, "receive", cluster.url]).says(/ready/);
  const { stdout } = await cluster.spawn("a", [...script, "send", cluster.url, String(CHANNEL_BYTES / 1e6)]).ended;
  return { figure: "NATS's client alone, on the same path", value: Number(stdout), unit: "MB/s" };
}

async function lostState(bench: Workbench, cluster: TestCluster): Promise<Row> {
  const run = start(bench, cluster, {
    boards: { use: "simulator", endless: true, real_time: true, rate: "100 Hz", host: "a" },
    save: save("live.adf"),
  });
  await run.says(/On a/);
  while (run.running && !(await Deno.stat(bench.path("live.adf.inprogress")).catch(() => undefined))?.size);
  const killedAt = performance.now();
  await Promise.all([cluster.agents.a.kill(), run.ended]);
  return {
    figure: "from killing an agent with state to the run's end",
    value: (performance.now() - killedAt) / 1000,
    unit: "s",
    atMost: 3,
  };
}

export async function* cluster(): AsyncIterable<Row> {
  if (lacksNamespaces) return console.log("  It needs root, iproute2 and nats-server.");
  using bench = new Workbench();
  await bench.run({
    ...chain({
      boards: { use: "simulator", crystals: "00A..14C", decays: 10_000 },
      preprocess: { use: "preprocess", calibration: "simulated" },
      psa: { use: "psa", basis: "nominal" },
      hits: save("some-hits.adf"),
    }),
    traces: { ...save("some-traces.adf"), from: "preprocess" },
  });
  for (const kind of ["traces", "hits"]) {
    bench.repeatTo(`some-${kind}.adf`, CHANNEL_BYTES, `${kind}.adf`);
  }
  await using cluster = new TestCluster(bench.folder, true);
  await cluster.start("--write", ".");
  yield await natsAlone(cluster);
  yield* channel(bench, cluster, "traces", "traces.adf");
  yield* channel(bench, cluster, "traces, --compress", "traces.adf", "--compress");
  yield* channel(bench, cluster, "hits", "hits.adf");
  yield await lostState(bench, cluster);
}
