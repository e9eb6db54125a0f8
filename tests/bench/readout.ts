// Raw frames over the loopback interface, from another process. Every byte that arrives is compared with what was sent.
import { builtInModules, TrustedActors } from "../../runtime/cli/built_ins.ts";
import { Run } from "../../runtime/engine/run.ts";
import { makePlan } from "../../runtime/topology/planner.ts";
import { freeTcpPort, freeUdpPort } from "../support/ports.ts";
import { type Actors, chain, read, type Row, save, Workbench } from "./workbench.ts";

const FRAME_BYTES = 8088;
const FAULTS = { loss: 0.01, reordering: 0.01, duplication: 0.01 };

const library = new TrustedActors(
  new Map([...builtInModules(), ["comparer", new URL("./comparer.ts", import.meta.url).href]]),
);

/** Sends at least `frames`, by repeating a file. Gives the rate at which they arrived, and how many were not as sent. */
async function transfer(receiver: Actors[string], sender: Actors[string], frames: number): Promise<[number, number]> {
  using bench = new Workbench();
  await bench.run(chain({ source: { use: "simulator", decays: 15_000, crystals: "0-44" }, save: save("all.adf") }));
  await bench.agaflow(["adf", "cat", "all.adf", "--type", "data:crystal", "-o", "in.adf"]);
  const framesInFile = bench.sizeOf("in.adf") / FRAME_BYTES,
    copies = Math.ceil(frames / framesInFile);
  for (let copy = 0; copy < copies; copy++) Deno.linkSync(bench.path("in.adf"), bench.path(`copy_${copy}.adf`));

  const actors = chain({ receive: { ...receiver, endless: false }, compare: { use: "comparer", file: "in.adf" } });
  bench.writeTopology("receive.json", actors);
  const plan = await makePlan({ file: "receive.json", sets: [], workingFolder: bench.folder }, library);
  const run = new Run(plan, { workers: 1 }), received = run.execute();
  await run.ready;
  const { report } = await bench.run(chain({ read: read("copy_*.adf"), send: sender }));
  const { totals, failures } = await received, sent = report.totals.read.out;
  for (const { text } of failures) console.error(text);
  if (Deno.env.has("BENCH_DETAILS")) console.error(totals.receive.counted, report.totals.send.counted);
  return [sent / report.seconds, sent - totals.compare.consumed];
}

export async function* udp(kilohertz: number, seconds: number, faulty: boolean): AsyncGenerator<Row> {
  const port = await freeUdpPort(), sender = { use: "udp-sender", to: port, rate: `${kilohertz} kHz` };
  const [rate, lost] = await transfer(
    { use: "udp-readout", listen: port },
    faulty ? { ...sender, ...FAULTS } : sender,
    1000 * kilohertz * seconds,
  );
  const figure = `UDP at ${kilohertz} kHz for ${seconds} s${faulty ? ", 1 % each dropped, delayed, doubled" : ""}`;
  yield { figure, value: rate / 1000, unit: "kHz", atLeast: 0.98 * kilohertz };
  yield { figure: "  frames from the first that is lost or changed", value: lost, unit: "frames", atMost: 0 };
}

export async function* tcp(options: Actors[string], frames: number): AsyncGenerator<Row> {
  const port = freeTcpPort();
  const [rate, lost] = await transfer(
    { use: "tcp-reader", listen: port },
    { use: "tcp-writer", connect: port, ...options },
    frames,
  );
  yield { figure: ["TCP", ...Object.keys(options)].join(", "), value: rate / 1000, unit: "kHz", atLeast: 50 };
  yield { figure: "  frames from the first that is lost or changed", value: lost, unit: "frames", atMost: 0 };
}

export async function* readout(): AsyncGenerator<Row> {
  for (const faulty of [false, true]) yield* udp(150, 10, faulty);
  yield* tcp({}, 1e6);
  yield* tcp({ confirm: true }, 1e6);
  yield* tcp({ confirm: true, compress: true }, 1e6);
}

export async function* readoutMinute(): AsyncGenerator<Row> {
  for (const faulty of [false, true]) yield* udp(50, 60, faulty);
}
