// The hits of 180 crystals at 45 kHz each: what one builder takes, what shards cost, and what limits their number.
import { Batch, BatchPool, crystalName, Frame, layout } from "../../runtime/adf/mod.ts";
import { Outlet } from "../../runtime/engine/channel.ts";
import { type Message, messageAt } from "../../runtime/engine/message.ts";
import type { Route } from "../../runtime/engine/scatter.ts";
import { Borders } from "../../runtime/engine/shards/borders.ts";
import { Slicer } from "../../runtime/engine/shards/slicer.ts";
import { type Actors, chain, read, type Row, save, Workbench } from "./workbench.ts";

const DECAYS = 60_000, DECAYS_A_SECOND = 1.2e6, COPIES = 10;
/** Of the short input, with a little to spare. */
const TICKS = 1.02e9 * DECAYS / DECAYS_A_SECOND / layout.TICK_NS;
const CRYSTALS = "00A..59C", ARRAY_RATE = 9e6;

function batchOf(bytes: Uint8Array<ArrayBuffer>): Batch {
  const batch = new Batch(bytes.buffer);
  while (batch.length < bytes.length) batch.commit(0, 0);
  return batch;
}

/** Writes `short` and `long` files for each crystal, and returns the short ones' frames. */
async function simulate(bench: Workbench): Promise<Batch[]> {
  const beam = { use: "simulator", emit: "hits", source: "1 MeV", multiplicity: 6, decays: DECAYS };
  await bench.run(chain({
    beam: { ...beam, rate: `${DECAYS_A_SECOND} Hz` },
    save: { ...save("short/${each}.adf"), each: CRYSTALS },
  }));
  Deno.mkdirSync(bench.path("long"));
  const view = new Frame();
  return Array.from({ length: layout.CRYSTALS }, (_, crystal) => {
    const name = `${crystalName(crystal)}.adf`, batch = batchOf(Deno.readFileSync(bench.path(`short/${name}`)));
    for (let copy = 0; copy < COPIES; copy++) {
      Deno.writeFileSync(bench.path(`long/${name}`), batch.frames, { append: true });
      for (let frame = 0; frame < batch.count; frame++) batch.view(frame, view).timestamp += TICKS;
    }
    return batch;
  });
}

/** The parts that shards add, called directly. Only the keeper of the borders cannot be copied. */
async function* partsAlone(crystals: Batch[], shards: number): AsyncGenerator<Row> {
  const slicing = { slice: 25_000, window: 50, least: 0 }, pool = new BatchPool(), bordering: Batch[] = [];
  const routeTo = (take: (message: Message) => unknown): Route => ({
    outlet: new Outlet(Infinity, take),
    lossy: false,
  });
  const toShards = Array.from({ length: shards }, () => routeTo(() => {})), clocks = { watermark: 0, progress: 0 };
  const hits = crystals.reduce((sum, { count }) => sum + count, 0);
  let slicerMs = Infinity, bordersMs = Infinity;
  for (let round = 0; round < 5; round++) {
    const copies = crystals.map((batch) => batch.copy());
    const routes = [routeTo(({ batch }) => bordering.push(batch!)), ...toShards];
    let start = performance.now();
    for (const batch of copies) {
      await new Slicer(routes, pool, { ...slicing, offset: 0 }).scatter(messageAt(clocks, { batch }));
    }
    slicerMs = Math.min(slicerMs, performance.now() - start);
    const all = Batch.join(bordering.splice(0)), batch = Batch.sized(all.length, all.count);
    const order = Array.from({ length: all.count }, (_, frame) => frame);
    for (const frame of order.sort((a, b) => all.timestamp(a) - all.timestamp(b))) batch.extend(all, frame, frame + 1);
    start = performance.now();
    await new Borders(toShards, pool, slicing).scatter(messageAt(clocks, { batch }));
    bordersMs = Math.min(bordersMs, performance.now() - start);
  }
  yield { figure: `a slicer for ${shards} shards, alone`, value: 1000 * hits / slicerMs, unit: "hits/s" };
  yield {
    figure: "the keeper of the borders, alone",
    value: 1000 * hits / bordersMs,
    unit: "hits/s",
    atLeast: ARRAY_RATE,
  };
}

export async function* sharding(): AsyncGenerator<Row> {
  using bench = new Workbench();
  yield* partsAlone(await simulate(bench), 8);
  const spectra = { fold: { x: { quantity: "event.fold", to: 50, bins: 50 } } };
  for (const [shards, workers] of [[1, 1], [2, 1], [8, 1], [2, 2]]) {
    const building = (folder: string): Actors =>
      chain({
        read: { ...read(`${folder}/\${each}.adf`), each: CRYSTALS },
        build: { use: "event-builder", shards },
        fill: { use: "histogram", spectra },
      });
    const value = await bench.rate("build", building("short"), building("long"), workers);
    yield { figure: `reading and building, shards: ${shards}, workers: ${workers}`, value, unit: "hits/s" };
  }
}
