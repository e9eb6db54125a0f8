// The run of decays, and the frames that each one gives.
import { layout, type Output, recoil, type TruthView } from "agaflow";
import { velocityOf, withCrystals } from "../../kernels/common/array_options.ts";
import { A180 } from "../../kernels/geometry/mod.ts";
import { Transport, transportKernel } from "../../kernels/transport/mod.ts";
import { Source } from "../../kernels/transport/source.ts";
import { loadKernel } from "../../runtime/storage/kernels.ts";
import { Ancillary } from "./ancillary.ts";
import type { Sink } from "./backlog.ts";
import { Faults } from "./faults.ts";
import type { Settings } from "./options.ts";
import { hitReadout, type Readout, type Report, traceReadout } from "./readout.ts";

/** Leaves room for time offsets that move frames earlier. */
const FIRST_TIMESTAMP = 1_000_000;

export class Simulation {
  /** Decays so far. */
  count = 0;
  /** The moment of the next decay, in ns from the start. */
  nextNs = 0;
  #ancillary?: Ancillary;
  #faults?: Faults;

  private constructor(
    readonly settings: Settings,
    readonly source: Source,
    readonly transport: Transport,
    readonly readout: Readout,
  ) {
    this.#ancillary = settings.ancillary && new Ancillary(settings.ancillary.delay);
    this.#faults = settings.faults && new Faults(settings.faults, withCrystals(A180, settings.crystals));
  }

  static async start(settings: Settings, report: Report): Promise<Simulation> {
    const source = new Source(settings.source, settings.multiplicity), array = withCrystals(A180, settings.crystals);
    const transport = new Transport((await loadKernel(transportKernel)).module, array);
    const { position, recoil } = settings;
    transport.setEmitter({ position, velocity: velocityOf(recoil), cone: recoil.cone });
    const readout = settings.emit === "hits"
      ? hitReadout(transport, settings)
      : await traceReadout(array, settings, report);
    return new Simulation(settings, source, transport, readout);
  }

  step(out: Output): void {
    const { settings, transport } = this, ticks = Math.floor(this.nextNs / layout.TICK_NS);
    const faults = this.#faults?.at(this.nextNs), rate = settings.rate * (faults?.settings.rate ?? 1);
    if (faults) out = faults.spoil(out);
    transport.begin(settings.seed, this.count);
    // Both are drawn whatever the options are, so that a seed gives the same decays with any of them.
    const waitNs = -1e9 * Math.log(transport.random()) / rate, ancillaryDraw = transport.random();
    this.source.decay(transport);
    const decay = transport.finish();
    decay.eventNumber = this.count;
    decay.timestamp = FIRST_TIMESTAMP + ticks;
    decay.time = this.nextNs - ticks * layout.TICK_NS;
    this.nextNs += waitNs;

    const sink = this.readout.see(decay, this.count++, out);
    if (ancillaryDraw < (settings.ancillary?.efficiency ?? 0)) {
      this.#ancillary!.see(decay, faults?.settings.ancillary_delay);
    }
    this.#ancillary?.release(decay.timestamp, sink);
    if (settings.truth) sink.add(decay.data, decay.offset);
    if (settings.recoil.frames && decay.depositCount > 0) this.#addRecoil(decay, sink);
    this.readout.give(decay, out);
  }

  finish(out: Output): void {
    out = this.#faults?.at(this.nextNs)?.spoil(out) ?? out;
    this.readout.finish(out, (sink) => this.#ancillary?.release(Infinity, sink));
  }

  #addRecoil(decay: TruthView, out: Sink): void {
    const frame = out.create(recoil), { transport } = this;
    frame.eventNumber = decay.eventNumber;
    frame.timestamp = decay.timestamp;
    frame.setVelocity(transport.velocity(0), transport.velocity(1), transport.velocity(2));
  }
}
