import { type Batch, crystalName, crystalOf, Frame, hexId, isTimed, layout, nextNested } from "../../adf/mod.ts";
import { formatCount } from "../../sdk/format.ts";
import { RunFolder, type RunStatus } from "../../storage/run/folder.ts";
import { catalogue, pathsOf, readBatches, type ReadingFlags } from "../adf_input.ts";
import { exactly, formatTable, print, printJson } from "../common.ts";
import { formatStatus } from "../runs/status.ts";

class Summary {
  frames = 0;
  bytes = 0;
  types = new Map<number, { frames: number; nested: number; bytes: number }>();
  crystals = new Map<number, number>();
  /** Frames that are earlier than the one before. */
  outOfOrder = 0;
  earliest?: bigint;
  latest?: bigint;
  #previous = 0n;
  #view = new Frame();

  add(batch: Batch): void {
    this.frames += batch.count;
    this.bytes += batch.length;
    for (let frame = 0; frame < batch.count; frame++) {
      const { offset, length, id, exactTimestamp } = batch.view(frame, this.#view);
      if (isTimed(id)) this.#addTime(exactTimestamp);
      for (let at = offset; at < offset + length; at = nextNested(batch.data, at)) {
        this.#addFrame(this.#view.moveTo(batch.data, at), at > offset);
      }
    }
  }

  #addTime(timestamp: bigint): void {
    if (timestamp < this.#previous) this.outOfOrder++;
    if (this.earliest === undefined || timestamp < this.earliest) this.earliest = timestamp;
    if (this.latest === undefined || timestamp > this.latest) this.latest = timestamp;
    this.#previous = timestamp;
  }

  #addFrame(frame: Frame, nested: boolean): void {
    let counts = this.types.get(frame.id);
    if (!counts) this.types.set(frame.id, counts = { frames: 0, nested: 0, bytes: 0 });
    counts.frames++, counts.nested += Number(nested), counts.bytes += frame.length;
    const crystal = crystalOf(frame);
    if (crystal >= 0) this.crystals.set(crystal, (this.crystals.get(crystal) ?? 0) + 1);
  }
}

function show(summary: Summary, runs: RunStatus[], json = false): void {
  const { frames, bytes, types, crystals, outOfOrder, earliest, latest } = summary;
  const byType = [...types].map(([id, counts]) => ({ type: catalogue.nameOf(id), id: hexId(id), ...counts }));
  const byCrystal = [...crystals].sort(([a], [b]) => a - b).map(([id, count]) => [crystalName(id), count] as const);
  if (json) {
    const span = earliest === undefined ? {} : { earliest: exactly(earliest), latest: exactly(latest!) };
    const counts = { frames, bytes, ...span, outOfOrder, types: byType, crystals: Object.fromEntries(byCrystal) };
    return printJson(runs.length > 0 ? { ...counts, runs } : counts);
  }
  for (const run of runs) print(formatStatus(run));
  print(`${formatCount(frames)} frames, ${formatCount(bytes)} bytes`);
  if (frames === 0) return;
  print(formatTable([["type", "id", "frames", "inside events", "bytes"], ...byType.map((row) => Object.values(row))]));
  if (earliest !== undefined) {
    const seconds = Number(latest! - earliest) * layout.TICK_NS / 1e9;
    print(
      `Timestamps ${earliest} to ${latest} (${seconds} s), ${
        outOfOrder ? `${formatCount(outOfOrder)} out of order` : "in order"
      }`,
    );
  }
  if (crystals.size > 0) {
    print(`Crystals: ${byCrystal.map(([name, count]) => `${name} ${formatCount(count)}`).join("; ")}`);
  }
}

export async function summary(patterns: string[], flags: ReadingFlags & { json?: boolean }): Promise<void> {
  const paths = pathsOf(patterns), summary = new Summary();
  try {
    for await (const batch of readBatches(paths, flags)) summary.add(batch);
  } finally {
    const runs = await Promise.all(paths.filter((path) => Deno.statSync(path).isDirectory).map(RunFolder.open));
    show(summary, runs.map((run) => run.status()), flags.json);
  }
}
