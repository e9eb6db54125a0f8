// Simulated events to learn from. Their spectra are smooth and broad, with no line but that of annihilation.
import { type Deposit, layout, PsaView } from "../../../runtime/adf/mod.ts";
import { bell, type Random, seededRandom } from "../../common/random.ts";
import type { Geometry, Vector } from "../../geometry/mod.ts";
import { Transport } from "../../transport/mod.ts";
import { TRUE_ENERGY, TRUE_ORDER, TRUE_OWNER } from "../layout.ts";

const LEAST_KEV = 30, GREATEST_KEV = 15_000;
const COOLEST_KEV = 200, HOTTEST_KEV = 1400;
/** Transitions between low-lying levels, which a statistical spectrum lacks. */
const SOFT_KEV = 140, SOFT_SPREAD = 1.4;
const MOST_GAMMAS = 50;
/** Events with M gamma rays are as rare as M to the minus this. */
const MULTIPLICITY_SLOPE = 1.8;
const ANNIHILATION_KEV = 511;
/**
 * How often a cascade of several gamma rays holds photons from an annihilation outside the array. They are common
 * beside a gamma ray that could have made a pair, since that is where they must be told from its own.
 */
const ANNIHILATION_SHARE = { hard: 0.7, soft: 0.1 };
/** The transport picks every direction itself, so two photons count as back to back beyond this cosine. */
const OPPOSITE_COSINE = -0.7;
const RESPONSE = { packing: "segment", packingDistance: 0, threshold: 5, energySmearing: 1 } as const;
const ROOM_BYTES = 1 << 20;
/** A hit stays near its segment. */
const GREATEST_SIGMA_MM = 12;
const MEAN_DISTANCE_PER_SIGMA = Math.sqrt(8 / Math.PI);

/** How the hits' positions err: as usual for simulations, or as a PSA's do, which may also rate each hit. */
export type Errors = "gaussian" | "tailed" | "rated";

/**
 * The energies of an event's gamma rays. Each event has its own temperature T, for a statistical spectrum
 * E exp(-E / T), and its own shares of soft energies and of energies that are uniform in their logarithm.
 */
export function anyCascade(random: Random): number[] {
  const logUniform = (low: number, high: number): number => low * (high / low) ** random.between(0, 1);
  const spread = (): number => logUniform(1 / SOFT_SPREAD, SOFT_SPREAD);
  const temperature = logUniform(COOLEST_KEV, HOTTEST_KEV),
    flatShare = random.between(0, 1) ** 2 * 0.8,
    softShare = random.between(0, 1) ** 2 * 0.1,
    power = 1 - MULTIPLICITY_SLOPE;
  const multiplicity = Math.floor(random.between(1, (MOST_GAMMAS + 1) ** power) ** (1 / power));
  return Array.from({ length: multiplicity }, () => {
    if (random.between(0, 1) < softShare) return SOFT_KEV * spread() * spread();
    if (random.between(0, 1) < flatShare) return logUniform(LEAST_KEV, GREATEST_KEV);
    return Math.min(GREATEST_KEV, LEAST_KEV - temperature * Math.log(random.between(1, 0) * random.between(1, 0)));
  });
}

/** Such a cascade, at times with one or two of its gamma rays replaced by annihilation photons. */
export function withAnnihilations(random: Random): number[] {
  const energies = anyCascade(random), photons = Math.min(energies.length - 1, random.between(0, 1) < 0.5 ? 1 : 2);
  const kind = energies.slice(photons).some((keV) => keV > 2 * ANNIHILATION_KEV) ? "hard" : "soft";
  return random.between(0, 1) < ANNIHILATION_SHARE[kind] ? energies.fill(ANNIHILATION_KEV, 0, photons) : energies;
}

export interface Conditions {
  source: Vector;
  errors: Errors;
  /** Gives the energies of an event's gamma rays. */
  cascade(random: Random): number[];
}

/** Events of data:psa frames whose hits carry their truth, as layout.ts says. */
export interface Lesson {
  batch: Uint8Array;
  offsets: Uint32Array;
  emitted: number;
}

export class EventSource {
  #transport: Transport;
  #random: Random;
  #bytes = new Uint8Array(ROOM_BYTES);
  #data = new DataView(this.#bytes.buffer);
  #frame = new PsaView();
  #decays = 0;
  /** Of the PSA in the present lesson: the size of its errors, and how far it underrates them. */
  #psa = { scale: 1, optimism: 1 };

  constructor(module: WebAssembly.Module, geometry: Geometry, readonly seed: number) {
    this.#transport = new Transport(module, geometry);
    this.#random = seededRandom(`tracking events ${seed}`);
  }

  /** Whole events with about this many hits in all. They hold until the next call. */
  draw(hits: number, { source, errors, cascade }: Conditions): Lesson {
    const transport = this.#transport, offsets = [];
    transport.setEmitter({ position: source, velocity: [0, 0, 0], cone: 0 });
    const positionSmearing = errors === "gaussian" ? 1 : 0;
    transport.setResponse({ ...RESPONSE, positionSmearing });
    this.#psa = { scale: this.#random.between(0.55, 1.3), optimism: this.#random.between(0.9, 1.4) };
    let length = 0, emitted = 0;
    while (hits > 0) {
      const energies = cascade(this.#random);
      this.#decay(energies);
      emitted += energies.length;
      const found = transport.respond();
      if (found === 0) continue;
      this.#bytes.set(transport.event.bytes, length);
      this.#dress(length, energies, errors);
      offsets.push(length);
      length += transport.event.length;
      hits -= found;
    }
    return { batch: this.#bytes.subarray(0, length), offsets: Uint32Array.from(offsets), emitted };
  }

  /** Two annihilation photons at the head of a cascade are a pair, and are drawn until they fly apart. */
  #decay(energies: number[]): void {
    const transport = this.#transport, paired = energies[0] === ANNIHILATION_KEV && energies[1] === ANNIHILATION_KEV;
    const head = paired ? 2 : 0;
    do {
      transport.begin(this.seed, this.#decays++);
      for (let index = 0; index < head; index++) transport.emit(energies[index]);
    } while (paired && this.#openingCosine() > OPPOSITE_COSINE);
    for (let index = head; index < energies.length; index++) transport.emit(energies[index]);
    transport.finish();
  }

  /** Between the first two gamma rays of the decay. */
  #openingCosine(): number {
    const direction = (index: number, axis: number): number => this.#transport.truth.emitted(index).direction(axis);
    return [0, 1, 2].reduce((sum, axis) => sum + direction(0, axis) * direction(1, axis), 0);
  }

  #dress(event: number, energies: number[], errors: Errors): void {
    const frame = this.#frame, end = event + this.#transport.event.length;
    for (let at = event + layout.KEY_BYTES, count = 0; at < end; at += frame.length) {
      frame.moveTo(this.#data, at);
      if (errors === "rated") frame.psaStatus = layout.PSA_STATUS_RATED;
      for (let index = 0; index < frame.hitCount; index++) {
        this.#noteTruth(index, this.#transport.hit(count++), energies);
        if (errors !== "gaussian") this.#displace(index);
      }
    }
  }

  #noteTruth(index: number, { owner, order }: Deposit, energies: number[]): void {
    const at = layout.PSA_HEAD_BYTES + layout.HIT_BYTES * index + layout.HIT_TRAPPING;
    this.#frame.setU16(at + TRUE_OWNER, owner);
    this.#frame.setU16(at + TRUE_ORDER, order);
    this.#frame.setF32(at + TRUE_ENERGY, energies[owner]);
  }

  /** A PSA's error falls with the energy, varies much from hit to hit, and is only partly known to the PSA. */
  #displace(index: number): void {
    const hit = this.#frame.hit(index), { scale, optimism } = this.#psa;
    const typical = scale * (0.3 + 24 / Math.sqrt(hit.energy)) * Math.exp(0.4 * bell(this.#random));
    const sigma = Math.min(GREATEST_SIGMA_MM, typical * Math.exp(0.45 * bell(this.#random) - 0.1));
    const rating = typical / optimism * MEAN_DISTANCE_PER_SIGMA;
    hit.x += sigma * bell(this.#random);
    hit.y += sigma * bell(this.#random);
    hit.z += sigma * bell(this.#random);
    hit.status = Math.min(255, Math.round(rating / layout.UNCERTAINTY_STEP_MM));
  }
}
