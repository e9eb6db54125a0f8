// Writes the true constants of simulated crystals as a Conf folder in the collaboration's formats.
import { join } from "node:path";
import { crystal, crystalName } from "agaflow";
import { framesOf } from "agaflow/testing";
import { formatChannelTable, formatCrosstalk, formatTrapping, invertCrosstalk } from "../../kernels/calibration/mod.ts";
import { ENERGY_FILTER_SAMPLES } from "../../kernels/digitiser/layout.ts";
import { type SimulatedCrystal, simulatedCrystal } from "../../kernels/digitiser/simulated_crystal.ts";

function filesOf(truth: SimulatedCrystal, gainFactor: number): Record<string, string> {
  const channels = truth.channels.map(({ gain, decayNs, delayNs }, channel) => ({
    gain: gain * gainFactor,
    decayNs,
    shiftNs: -delayNs,
    riseTime: ENERGY_FILTER_SAMPLES,
    threshold: channel < 36 ? 10 : 0,
  }));
  const unity = { segment: 1, core: 1 };
  const trapping = { before: unity, electronPath: truth.electronPathMm, holePath: truth.holePathMm, after: unity };
  const dead = truth.deadSegment === undefined ? "" : `DeadSegment ${truth.deadSegment} 0.95 0\n`;
  return {
    "PreprocessingFilter.conf": `XtalkFile xinv_1325-1340.cal\n${dead}`,
    "PreprocessingFilterPSA.conf": formatChannelTable({ channels, tntf: -1 }),
    "xdir_1325-1340.cal": formatCrosstalk(truth.crosstalk),
    "xinv_1325-1340.cal": formatCrosstalk(invertCrosstalk(truth.crosstalk, "xdir")),
    "PostPSAFilter.conf": `TrappingFile Trapping.cal\nTimeShiftCC ${-truth.clockOffsetNs}\nForceSegmentsToCore\n`,
    "Trapping.cal": formatTrapping(Array(36).fill(trapping)),
  };
}

/** Makes `conf/<crystal>/` for each crystal that has a raw frame in the simulator's `stream`. `gainFactor` spoils all gains. */
export function writeSimulatedConf(conf: string, stream: Uint8Array, gainFactor = 1): void {
  for (const [id, status] of new Map(framesOf(stream, crystal).map((frame) => [frame.crystal, frame.crystalStatus]))) {
    const folder = join(conf, crystalName(id));
    Deno.mkdirSync(folder, { recursive: true });
    for (const [name, text] of Object.entries(filesOf(simulatedCrystal(id, status)!, gainFactor))) {
      Deno.writeTextFileSync(join(folder, name), text);
    }
  }
}
