// A femul replay directory, and simulated data for it.
import { crystalName, Frame, layout, MESSAGE_IDS, psa, type PsaView, viewOf } from "agaflow";
import { runActor } from "agaflow/testing";
import simulator from "../../actors/simulator/mod.ts";
import { formatTrapping } from "../../kernels/calibration/mod.ts";
import { A180 } from "../../kernels/geometry/mod.ts";

export const AUTHORS_ROOT = "/home/author/Data/replay/run_0042";
/** How much later than the array's the ancillary's timestamps are. */
const ANCILLARY_DELAY_TICKS = 119;
const HOLE_PATH = 90;

export const topologyOf = (crystals: string[], consumer = "TreeBuilder"): string =>
  `LOOP X ${crystals.join(" ")}
Chain 3 X
Producer BasicAFP
Filter PostPSAFilter
Dispatcher EventBuilder
ENDLOOP

Chain 2 Builder/
Builder EventBuilder 500000
Dispatcher EventMerger

Chain 2 ions/
Producer BasicAFP
Dispatcher EventMerger

Chain 3 Merger/
Builder EventMerger
Filter TrackingFilterOFT
Consumer ${consumer}
`;

const positionTable = (): string =>
  A180.flatMap((place, id) =>
    [[id, 0, ...place!.translation], ...place!.rotation.map((row, index) => [index + 1, ...row])].map((row) =>
      row.join(" ")
    )
  ).join("\n");

/** By path. Every core needs a gain of 1.01 and an offset of 2 keV. */
export function replayDirectory(crystals: string[]): Record<string, string> {
  const unity = { segment: 1, core: 1 },
    trapping = { before: unity, electronPath: Infinity, holePath: HOLE_PATH, after: unity };
  return {
    "Topology.conf": topologyOf(crystals),
    ...Object.fromEntries(crystals.flatMap((name) => [
      [`Conf/${name}/BasicAFP.conf`, `${AUTHORS_ROOT}/Data/${name} psa_ 0\n`],
      [`Conf/${name}/BasicAFC.conf`, `${AUTHORS_ROOT}/Out/${name} psa_ 0\n`],
      [`Conf/${name}/Trapping.cal`, formatTrapping(Array(layout.SEGMENTS).fill(trapping))],
      [
        `Conf/${name}/PostPSAFilter.conf`,
        `SaveDataDir ${AUTHORS_ROOT}/Out/${name}\nEnergyGain 4\nRecalCC 2 1.01\nTrappingFile Trapping.cal\n` +
        "ForceSegmentsToCore\nSmearPos 4\nTimeShiftCC 3\n",
      ],
    ])),
    "Conf/Builder/EventBuilder.conf": "Window 50\nkeyIn data:psa\nkeyIn data:psa\nkeyOut event:data:psa\nVerbose\n",
    "Conf/ions/BasicAFP.conf": `${AUTHORS_ROOT}/./ ions_ 0\n`,
    "Conf/Merger/EventMerger.conf":
      "Window 100\nkeyIn event:data:psa\nkeyIn event:ranc\nMinFold 2\nTstampCorrect 0 110\n",
    "Conf/Merger/TrackingFilter.conf": "ActualClass TrackingFilterOFT\nOftParams 0.05 0.02 0.8 1\nDiscardEmpty 0\n",
    "Conf/Merger/CrystalPositionLookUpTable": positionTable(),
    "Conf/Merger/BasicAFC.conf": `${AUTHORS_ROOT}/Out/Merger Tracked_ 0\n`,
    "Conf/Merger/TreeBuilder.conf": `SaveDataDir ${AUTHORS_ROOT}/Out/Analysis Tree_ TreeMaster\n` +
      "AddDetector AGATA_BUILDER event:data:psa 0\nAddDetector AGATA_TRACKING data:tracked 0\nMaxRootFileSize 2000\n",
  };
}

export interface Simulated {
  /** By path. */
  files: Record<string, Uint8Array>;
  /** Of each crystal's frame, before `spoil`. */
  truth: { timestamp: number; crystal: number; energy: number; withAncillary: boolean }[];
}

export interface Simulation {
  crystals: string[];
  decays: number;
  ancillaryFile?: string;
  ancillaryDelayTicks?: number;
  ancillaryEfficiency?: number;
  /** Undoes what the directory's calibration will do. */
  spoil?(frame: PsaView): void;
}

/** For `replayDirectory`: each channel loses 0.2 % to trapping. */
function spoilAsUsual(frame: PsaView): void {
  const loss = 0.002;
  frame.coreEnergy = (frame.coreEnergy - 2) / 1.01 * (1 - loss);
  for (let index = 0; index < frame.hitCount; index++) {
    for (const term of [1, 3]) frame.hit(index).setTrapping(term, -loss * HOLE_PATH);
  }
}

function wrapped(frame: Uint8Array): Uint8Array {
  const event = Buffer.concat([frame.subarray(0, layout.KEY_BYTES), frame]);
  event.writeUInt32LE(event.length, layout.KEY_LENGTH);
  event.writeUInt32LE(MESSAGE_IDS.get("event:ranc")!, layout.KEY_ID);
  return event;
}

/** 60Co: a psa_0000.adf for each crystal, and an ancillary's file of event:ranc frames. */
export async function simulateRun(simulation: Simulation): Promise<Simulated> {
  const { crystals, decays, ancillaryFile = "ions_0000.adf", ancillaryDelayTicks = ANCILLARY_DELAY_TICKS } = simulation;
  const ancillary = { efficiency: simulation.ancillaryEfficiency ?? 0.7, delay: `${ancillaryDelayTicks} ticks` };
  const { output } = await runActor(simulator, {
    options: { emit: "hits", crystals, decays, rate: "20 Hz", ancillary },
  });
  const data = viewOf(output), view = new Frame(), hits = new psa.View(), seen = new Set<number>();
  const pathOf = (name: string): string => `Data/${name}/psa_0000.adf`;
  const parts = new Map([...crystals.map(pathOf), ancillaryFile].map((path): [string, Uint8Array[]] => [path, []]));
  const frames = [];
  let lastDecay = -1;
  for (let at = 0; at < output.length; at += view.length) {
    const { id, length, timestamp } = view.moveTo(data, at), bytes = output.subarray(at, at + length);
    if (id === psa.id) {
      const { crystal, coreEnergy: energy } = hits.moveTo(data, at);
      frames.push({ timestamp: lastDecay = timestamp, crystal, energy });
      (simulation.spoil ?? spoilAsUsual)(hits);
      parts.get(pathOf(crystalName(crystal)))!.push(bytes);
    } else if (timestamp - ancillaryDelayTicks === lastDecay || at % 7 === 0) {
      // Of those that the array missed, a few will do.
      seen.add(timestamp - ancillaryDelayTicks);
      parts.get(ancillaryFile)!.push(wrapped(bytes));
    }
  }
  return {
    files: Object.fromEntries([...parts].map(([path, frames]) => [path, new Uint8Array(Buffer.concat(frames))])),
    truth: frames.map((frame) => ({ ...frame, withAncillary: seen.has(frame.timestamp) })),
  };
}
