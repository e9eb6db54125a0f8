// Compressed traces: their size and speed beside zstd and a copy in memory, and what they cost a reader.
import { zstdCompressSync, zstdDecompressSync } from "node:zlib";
import { type Batch, BatchPool, Catalogue } from "../../runtime/adf/mod.ts";
import { AdfFile } from "../../runtime/storage/input/adf_file.ts";
import { traceCodec } from "../../runtime/storage/compression.ts";
import { chain, read, type Row, save, Workbench } from "./workbench.ts";

const TARGET_RATE = 150_000, ROUNDS = 5;
const NOISES = {
  "4.2 counts": {},
  "4 counts, white": { noise: 4, noise_correlation: 0 },
  "15 counts": { noise: 15 },
};

async function simulate(bench: Workbench, detector: object): Promise<Batch[]> {
  const beam = { use: "simulator", decays: 12_000, crystals: "0-44", detector };
  await bench.run(chain({ beam, save: save("raw.adf") }));
  using file = await AdfFile.open(bench.path("raw.adf"), new Catalogue());
  const batches = [], pool = new BatchPool();
  for (let batch; (batch = await file.next(pool));) batches.push(batch);
  return batches;
}

function bestSeconds(work: () => void, rounds = ROUNDS): number {
  return Math.min(...Array.from({ length: rounds }, () => {
    const start = performance.now();
    return work(), (performance.now() - start) / 1000;
  }));
}

const bytesOf = (parts: { length: number }[]): number => parts.reduce((sum, { length }) => sum + length, 0);

export async function* compression(): AsyncGenerator<Row> {
  using bench = new Workbench();
  const codec = await traceCodec(), pool = new BatchPool();
  let frames = 0;
  for (const [noise, detector] of Object.entries(NOISES)) {
    const plain = await simulate(bench, detector), small = plain.map((batch) => codec.compress(batch, pool).copy());
    const zstd = plain.map(({ frames }) => zstdCompressSync(frames)), zstdRatio = bytesOf(plain) / bytesOf(zstd);
    frames = plain.reduce((sum, { count }) => sum + count, 0);
    const ratio = bytesOf(plain) / bytesOf(small);
    yield { figure: `noise of ${noise}: smaller by`, value: ratio, unit: "x", atLeast: Math.max(2, zstdRatio) };
    yield { figure: "  zstd -3", value: zstdRatio, unit: "x" };
    const rate = (figure: string, work: () => void, atLeast?: number, rounds?: number): Row => (
      { figure: `  ${figure}`, value: frames / bestSeconds(work, rounds), unit: "frames/s", atLeast }
    );
    yield rate("compressing", () => plain.forEach((batch) => pool.giveBack(codec.compress(batch, pool))), TARGET_RATE);
    yield rate("expanding", () => small.forEach((batch) => pool.giveBack(codec.expand(batch, pool))), TARGET_RATE);
    yield rate("zstd -3, compressing", () => plain.forEach(({ frames }) => zstdCompressSync(frames)), undefined, 1);
    yield rate("zstd -3, expanding", () => zstd.forEach((part) => zstdDecompressSync(part)), undefined, 1);
    yield rate("a copy in memory", () => plain.forEach((batch) => pool.giveBack(pool.copyOf(batch))));
  }

  bench.repeat("raw.adf", 16, "long.adf");
  const converting = async (from: string, flag: string, to: string): Promise<number> =>
    (await bench.agaflow(["adf", "cat", from, flag, "-o", to, "--force"])).cpuSeconds;
  const shortSeconds = await converting("raw.adf", "--compress", "raw-small.adf");
  for (const [from, flag, to] of [["long.adf", "--compress", "small.adf"], ["small.adf", "--plain", "long.adf"]]) {
    const value = 15 * frames / (await converting(from, flag, to) - shortSeconds);
    yield { figure: `adf cat ${flag}, file to file, by CPU time`, value, unit: "frames/s" };
  }
  const spectra = { id: { x: { quantity: "crystal.id", to: 180, bins: 180 } } };
  const reading = (file: string) => chain({ read: read(file), fill: { use: "histogram", spectra } });
  const value = await bench.rate("fill", reading("raw-small.adf"), reading("small.adf"));
  yield { figure: "adf-reader on compressed traces, one core", value, unit: "frames/s", atLeast: TARGET_RATE };
}
