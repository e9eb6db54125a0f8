// A femul directory, from its psa_0000.adf files and an ancillary's to the tree.
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { crystalName, Frame, nextNested, viewOf } from "agaflow";
import type { RunReport } from "../../runtime/cli/run_report.ts";
import { replayDirectory, simulateRun } from "../support/femul.ts";
import { type Row, Workbench } from "./workbench.ts";

/** As many as are calibrated in a real directory from Legnaro. */
const CRYSTALS = Array.from({ length: 33 }, (_, id) => crystalName(id));
const DECAYS = 1_000_000, REPEATS = 6;
/** Longer than those decays take. */
const REPEAT_TICKS = 1e13;

/** Writes the frames again and again, each time later. */
function writeRepeated(path: string, frames: Uint8Array): void {
  const data = viewOf(frames), frame = new Frame();
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    Deno.writeFileSync(path, frames, { append: true });
    for (let at = 0; at < frames.length; at = nextNested(data, at)) frame.moveTo(data, at).timestamp += REPEAT_TICKS;
  }
}

export async function* femul(): AsyncGenerator<Row> {
  using bench = new Workbench();
  const { files } = await simulateRun({ crystals: CRYSTALS, decays: DECAYS, ancillaryEfficiency: 1 });
  for (const [name, content] of Object.entries({ ...replayDirectory(CRYSTALS), ...files })) {
    mkdirSync(dirname(bench.path(name)), { recursive: true });
    if (typeof content === "string") Deno.writeTextFileSync(bench.path(name), content);
    else writeRepeated(bench.path(name), content);
  }
  const { seconds } = await bench.agaflow(["validate", "Topology.conf"]);
  yield { figure: "validate a directory of 33 crystals", value: seconds, unit: "s", atMost: 0.3 };

  for (const workers of [1, 2]) {
    const runs = [];
    for (let round = 0; round < 2; round++) {
      runs.push(await bench.agaflow(["run", "Topology.conf", "--workers", String(workers), "--force", "--json"]));
    }
    const [best] = runs.sort((a, b) => a.seconds - b.seconds),
      frames = (JSON.parse(best.stdout) as RunReport).totals.read.out;
    const figure = `crystal frames to the tree with oft, start included, ${workers} worker${workers > 1 ? "s" : ""}`;
    yield { figure, value: frames / best.seconds, unit: "/s", atLeast: 300_000 };
    yield { figure: "  for each second of CPU time", value: frames / best.cpuSeconds, unit: "/s" };
    yield { figure: "  peak memory", value: best.peakMegabytes, unit: "MB" };
  }
}
