// What the crystals make of a decay: hits, or raw traces.
import { crystalName, InputError, type Output, readCrystal, type TruthView } from "agaflow";
import { Digitiser, digitiserKernel, OPEN_TICKS } from "../../kernels/digitiser/mod.ts";
import { type Geometry, shapeOf } from "../../kernels/geometry/mod.ts";
import type { Transport } from "../../kernels/transport/mod.ts";
import { responseOf } from "../../kernels/transport/options.ts";
import { loadKernel } from "../../runtime/storage/kernels.ts";
import { nominalFields, readFields } from "../../runtime/storage/nominal_basis.ts";
import { Backlog, type Sink } from "./backlog.ts";
import type { Settings } from "./options.ts";

/** For each decay: `see`, then the decay's other frames go to the sink that it returns, then `give`. */
export interface Readout {
  see(decay: TruthView, number: number, out: Output): Sink;
  give(decay: TruthView, out: Output): void;
  /** `last` adds the run's last frames. */
  finish(out: Output, last: (sink: Sink) => void): void;
}

export function hitReadout(transport: Transport, { response, detector }: Settings): Readout {
  if (detector.neutron_damage !== undefined || Object.keys(detector.dead_segments).length > 0) {
    throw new InputError("detector: neutron damage and dead segments need `emit: traces`");
  }
  transport.setResponse(responseOf(response));
  return {
    see: (_decay, _number, out) => out,
    give(decay, out): void {
      if (decay.depositCount === 0) return;
      transport.respond();
      transport.addCrystals(out);
    },
    finish: (out, last) => last(out),
  };
}

function readDeadSegments(written: Record<string, number>, array: Geometry): Map<number, number> {
  const dead = new Map<number, number>();
  for (const [name, segment] of Object.entries(written)) {
    const crystal = readCrystal(name), where = `detector.dead_segments: crystal ${crystalName(crystal)}`;
    if (!array[crystal]) throw new InputError(`${where} is not among the crystals`);
    if (dead.has(crystal)) throw new InputError(`${where} is given twice`);
    dead.set(crystal, segment);
  }
  return dead;
}

export type Report = (activity: string, fraction: number) => void;

async function makeDigitiser(array: Geometry, { detector, seed }: Settings, report: Report): Promise<Digitiser> {
  const dead = readDeadSegments(detector.dead_segments, array);
  const digitiser = new Digitiser((await loadKernel(digitiserKernel)).module, {
    seed,
    noise: detector.noise,
    noiseCorrelation: detector.noise_correlation,
    jitterNs: detector.jitter,
    threshold: detector.threshold,
    spread: detector.spread,
  });
  const crystals = array.flatMap((placement, crystal) => placement ? [crystal] : []);
  const common = { idealElectronics: detector.electronics === "ideal", holePathMm: detector.neutron_damage };
  for (const crystal of crystals) digitiser.addCrystal(crystal, { ...common, deadSegment: dead.get(crystal) });
  for (const shape of new Set(crystals.map(shapeOf))) {
    const path = await nominalFields(shape.name, (done) => report(`computing the fields of shape ${shape.name}`, done));
    readFields(path, digitiser.fieldsOf(shape));
  }
  return digitiser;
}

/** A later pulse may pile up on a frame, and clocks differ, so all frames wait until no decay can come before them. */
export async function traceReadout(array: Geometry, settings: Settings, report: Report): Promise<Readout> {
  const digitiser = await makeDigitiser(array, settings, report), backlog = new Backlog();
  const release = (timestamp: number, out: Output): void => {
    while (digitiser.nextTimestamp < timestamp) {
      backlog.release(digitiser.nextTimestamp, out);
      out.add(digitiser.data, digitiser.take());
    }
    backlog.release(timestamp, out);
  };
  return {
    see: (decay, number) => (digitiser.digitise(decay, number), backlog),
    give: (decay, out) => release(decay.timestamp - OPEN_TICKS, out),
    finish: (out, last) => (last(backlog), release(Infinity, out)),
  };
}
