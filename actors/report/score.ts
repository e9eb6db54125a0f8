// Compares what was reconstructed with the simulation's truth.
import {
  type Frame,
  gammas,
  GammasView,
  idAt,
  layout,
  nextNested,
  psa,
  PsaView,
  Spectrum,
  truth,
  TruthView,
} from "agaflow";

/** A tracked gamma ray is a peak count if it is this close to the energy of the one that made its first hit. */
const PEAK_KEV = 3, PEAK_SHARE = 0.002;
/** More distinct energies than this are a continuum. */
const MOST_LINES = 1000;

/** What really happened in one segment. */
interface Fired {
  energy: number;
  /** Energy-weighted sums of position: true, and as found. */
  truePosition: number[];
  foundPosition: number[];
  foundEnergy: number;
  /** The gamma ray that left the largest deposit, as its number in the event. */
  owner: number;
  largest: number;
}

const keyOf = (crystal: number, segment: number): number => crystal * layout.SEGMENTS + segment;

function addWeighted(sum: number[], { x, y, z, energy }: { x: number; y: number; z: number; energy: number }): void {
  sum[0] += energy * x, sum[1] += energy * y, sum[2] += energy * z;
}

export class Score {
  emitted = 0;
  tracked = 0;
  peaks = 0;
  /** Emitted gamma rays by their energy at rest. */
  lines = new Map<number, number>();
  /** From each fired segment's true barycentre to that of the hits found in it. */
  errors: Spectrum = new Spectrum({ quantity: "position error", unit: "mm", from: 0, to: 25, bins: 250 });
  errorSum = 0;

  #fired = new Map<number, Fired>();
  /** The event's emitted energies; NaN once one has been counted as a peak. */
  #energies: number[] = [];
  #truth = new TruthView();
  #psa = new PsaView();
  #gammas = new GammasView();

  add(event: Frame): void {
    this.#fired.clear();
    this.#energies.length = 0;
    this.#forEach(event, truth.id, this.#truth, this.#addTruth);
    this.#forEach(event, psa.id, this.#psa, this.#addHits);
    this.#forEach(event, gammas.id, this.#gammas, this.#addGammas);
    for (const { energy, truePosition, foundEnergy, foundPosition } of this.#fired.values()) {
      if (foundEnergy <= 0 || energy <= 0) continue;
      const error = Math.hypot(...truePosition.map((sum, axis) => sum / energy - foundPosition[axis] / foundEnergy));
      this.errors.fill(error);
      this.errorSum += error;
    }
  }

  #forEach<View extends Frame>(
    { data, offset, length }: Frame,
    id: number,
    view: View,
    add: (frame: View) => void,
  ): void {
    for (let at = offset; at < offset + length; at = nextNested(data, at)) {
      if (idAt(data, at) === id) add.call(this, view.moveTo(data, at));
    }
  }

  #addTruth(frame: TruthView): void {
    const first = this.#energies.length;
    this.emitted += frame.emittedCount;
    for (let index = 0; index < frame.emittedCount; index++) {
      const { energy, restEnergy } = frame.emitted(index), seen = this.lines.get(restEnergy) ?? 0;
      this.#energies.push(energy);
      if (seen > 0 || this.lines.size < MOST_LINES) this.lines.set(restEnergy, seen + 1);
    }
    for (let index = 0; index < frame.depositCount; index++) {
      const deposit = frame.deposit(index), key = keyOf(deposit.crystal, deposit.segment);
      const fired = this.#fired.get(key) ??
        { energy: 0, truePosition: [0, 0, 0], foundPosition: [0, 0, 0], foundEnergy: 0, owner: -1, largest: 0 };
      this.#fired.set(key, fired);
      fired.energy += deposit.energy;
      addWeighted(fired.truePosition, deposit);
      if (deposit.energy > fired.largest) fired.largest = deposit.energy, fired.owner = first + deposit.owner;
    }
  }

  #addHits(frame: PsaView): void {
    for (let index = 0; index < frame.hitCount; index++) {
      const hit = frame.hit(index), fired = this.#fired.get(keyOf(frame.crystal, hit.segment));
      if (fired) fired.foundEnergy += hit.energy, addWeighted(fired.foundPosition, hit);
    }
  }

  #addGammas(frame: GammasView): void {
    this.tracked += frame.gammaCount;
    for (let index = 0; index < frame.gammaCount; index++) {
      const { crystal, segment, energy } = frame.gamma(index),
        owner = this.#fired.get(keyOf(crystal, segment))?.owner ?? -1;
      const emitted = this.#energies[owner];
      if (Math.abs(energy - emitted) <= PEAK_KEV + PEAK_SHARE * emitted) this.peaks++, this.#energies[owner] = NaN;
    }
  }
}
