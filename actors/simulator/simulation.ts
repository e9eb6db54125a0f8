// The run of decays, and the frames that each one gives.
import { InputError, layout, lengthAt, type Output, readCrystal, recoil, type TruthView } from "agaflow";
import { A180, type Geometry, type Vector } from "../../kernels/geometry/mod.ts";
import { Transport, transportKernel } from "../../kernels/transport/mod.ts";
import { responseOf } from "../../kernels/transport/options.ts";
import { Source } from "../../kernels/transport/source.ts";
import { loadKernel } from "../../runtime/storage/kernels.ts";
import { Ancillary } from "./ancillary.ts";
import type { Settings } from "./options.ts";

/** Leaves room for time offsets that move frames earlier. */
const FIRST_TIMESTAMP = 1_000_000;

/** Adds the frames of the crystals that saw a decay, none with a timestamp other than the decay's. */
type Readout = (decay: TruthView, out: Output) => void;

function readCrystals(ranges: string[]): Geometry {
  const present = new Set(ranges.flatMap((range) => {
    const [first, last = first, ...more] = range.split("-").map((end) => readCrystal(end.trim()));
    if (last < first || more.length > 0) throw new InputError(`crystals: "${range}" is not a rising range`);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  }));
  return A180.map((placement, crystal) => present.has(crystal) ? placement : undefined);
}

function velocityOf({ beta, direction }: Settings["recoil"]): Vector {
  const norm = Math.hypot(...direction);
  if (norm === 0) throw new InputError("recoil.direction has no length");
  return direction.map((component) => beta * component / norm) as Vector;
}

function hitReadout(transport: Transport, { response }: Settings): Readout {
  transport.setResponse(responseOf(response));
  return (_decay, out) => {
    transport.respond();
    const { data, offset, length } = transport.event;
    for (let at = offset + layout.KEY_BYTES; at < offset + length; at += lengthAt(data, at)) out.add(data, at);
  };
}

export class Simulation {
  /** Decays so far. */
  count = 0;
  /** The moment of the next decay, in ns from the start. */
  nextNs = 0;
  #ancillary?: Ancillary;

  private constructor(
    readonly settings: Settings,
    readonly source: Source,
    readonly transport: Transport,
    readonly readout: Readout,
  ) {
    this.#ancillary = settings.ancillary && new Ancillary(settings.ancillary.delay);
  }

  static async start(settings: Settings): Promise<Simulation> {
    const source = new Source(settings.source, settings.multiplicity), array = readCrystals(settings.crystals);
    const transport = new Transport((await loadKernel(transportKernel)).module, array);
    const { position, recoil } = settings;
    transport.setEmitter({ position, velocity: velocityOf(recoil), cone: recoil.cone });
    return new Simulation(settings, source, transport, hitReadout(transport, settings));
  }

  step(out: Output): void {
    const { settings, transport } = this, ticks = Math.floor(this.nextNs / layout.TICK_NS);
    transport.begin(settings.seed, this.count);
    // Both are drawn whatever the options are, so that a seed gives the same decays with any of them.
    const waitNs = -1e9 * Math.log(transport.random()) / settings.rate, ancillaryDraw = transport.random();
    this.source.decay(transport);
    const decay = transport.finish();
    decay.eventNumber = this.count++;
    decay.timestamp = FIRST_TIMESTAMP + ticks;
    decay.time = this.nextNs - ticks * layout.TICK_NS;
    this.nextNs += waitNs;

    if (ancillaryDraw < (settings.ancillary?.efficiency ?? 0)) this.#ancillary!.see(decay);
    this.#ancillary?.release(decay.timestamp, out);
    if (settings.truth) out.add(decay.data, decay.offset);
    if (decay.depositCount === 0) return;
    if (settings.recoil.frames) this.#addRecoil(decay, out);
    this.readout(decay, out);
  }

  finish(out: Output): void {
    this.#ancillary?.release(Infinity, out);
  }

  #addRecoil(decay: TruthView, out: Output): void {
    const frame = out.create(recoil), { transport } = this;
    frame.eventNumber = decay.eventNumber;
    frame.timestamp = decay.timestamp;
    frame.setVelocity(transport.velocity(0), transport.velocity(1), transport.velocity(2));
  }
}
