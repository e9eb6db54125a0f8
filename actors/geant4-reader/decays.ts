// Merges a file's events into decays, and gives each one's frames.
import { eventData, layout, type Output, recoil } from "agaflow";
import type { Row } from "../../kernels/common/text_table.ts";
import type { Vector } from "../../kernels/geometry/mod.ts";
import { MAX_DEPOSITS, MAX_EMITTED, type Transport } from "../../kernels/transport/mod.ts";
import type { Emitter, Listener } from "./formats.ts";

export interface DecaySettings {
  multiplicity: number;
  emit: "events" | "hits";
  /** In ns. */
  interval: number;
  recoil_frames: boolean;
  truth: boolean;
  seed: number;
}

const sameEmitter = (a: Emitter, b: Emitter): boolean =>
  a === b || [0, 1, 2].every((axis) => a.velocity[axis] === b.velocity[axis] && a.position[axis] === b.position[axis]);

export class Decays implements Listener {
  out!: Output;
  /** The number that stands for the file being read. */
  source = 0;
  /** Of the decay being gathered. */
  events = 0;
  #gammaRays = 0;
  #deposits = 0;
  #emitter?: Emitter;
  #count = 0;
  #origin: [source: number, line: number] = [0, 0];

  constructor(readonly transport: Transport, readonly settings: DecaySettings) {}

  event(row: Row): void {
    if (this.events === this.settings.multiplicity) this.flush();
    if (this.events++ > 0) return;
    this.#origin = [this.source, row.line];
    this.transport.begin(this.settings.seed, this.#count);
  }

  gammaRay(row: Row, keV: number, direction: Vector, emitter: Emitter): void {
    if (++this.#gammaRays > MAX_EMITTED) row.fail(`an event has over ${MAX_EMITTED} gamma rays, which is the limit`);
    if (this.settings.recoil_frames && !sameEmitter(this.#emitter ??= emitter, emitter)) {
      row.fail(
        "this gamma ray's emitter is not that of the others in its event, so no data:recoil frame fits them all",
      );
    }
    const [x, y, z] = emitter.velocity, along = x * direction[0] + y * direction[1] + z * direction[2];
    this.transport.recordEmitted(direction, keV, keV * (1 - along) / Math.sqrt(1 - x * x - y * y - z * z));
  }

  deposit(row: Row, crystal: number, segment: number, local: Vector, keV: number): void {
    if (++this.#deposits > MAX_DEPOSITS) row.fail(`an event has over ${MAX_DEPOSITS} hits, which is the limit`);
    this.transport.recordDeposit(crystal, segment, local, keV);
  }

  /** Gives out the decay gathered so far. */
  flush(): void {
    const { transport, settings, out } = this, decay = transport.finish(), { event } = transport;
    decay.eventNumber = this.#count++;
    decay.timestamp = Math.round(this.#count * settings.interval / layout.TICK_NS);
    const seen = transport.respond() > 0, emitter = seen ? this.#emitter : undefined;
    const wrapped = settings.emit === "events" && (settings.truth || emitter);
    out.from(...this.#origin);
    if (wrapped) out.open(eventData, decay);
    if (settings.emit === "hits") transport.addCrystals(out);
    else if (seen) out.add(event.data, event.offset);
    if (settings.truth) out.add(decay.data, decay.offset);
    if (emitter) this.#addRecoil(emitter);
    if (wrapped) out.close();
    this.events = this.#gammaRays = this.#deposits = 0;
    this.#emitter = undefined;
  }

  #addRecoil({ velocity, position }: Emitter): void {
    const frame = this.out.create(recoil), { eventNumber, timestamp } = this.transport.truth;
    frame.eventNumber = eventNumber;
    frame.timestamp = timestamp;
    frame.setVelocity(...velocity);
    frame.setDisplacement(...position);
  }
}
