// Faults of the array, for a while.
import { crystal, crystalName, crystalOf, InputError, layout, type Output, psa, readCrystal } from "agaflow";
import type { Geometry } from "../../kernels/geometry/mod.ts";
import type { Settings } from "./options.ts";

export class Faults {
  /** By crystal; 0 for a silent one. */
  #gains = new Map<number, number>();
  #hits = new psa.View();
  #traces = new crystal.View();
  #spoilt?: Output;

  constructor(readonly settings: NonNullable<Settings["faults"]>, array: Geometry) {
    for (const [name, gain] of Object.entries(settings.gains)) this.#gains.set(readCrystal(name), gain);
    for (const name of settings.silent) this.#gains.set(readCrystal(name), 0);
    const absent = [...this.#gains.keys()].find((id) => !array[id]);
    if (absent !== undefined) throw new InputError(`faults: crystal ${crystalName(absent)} is not among the crystals`);
    if (settings.until! <= settings.after) throw new InputError("faults: until must be later than after");
  }

  /** Itself, if they are present this many ns into the run. */
  at(ns: number): this | undefined {
    return ns >= this.settings.after && ns < (this.settings.until ?? Infinity) ? this : undefined;
  }

  /** Stands in for the actor's output, of which a simulation uses these two methods. */
  spoil(out: Output): Output {
    const add: Output["add"] = (data, offset) => void (this.#survives(data, offset) && out.add(data, offset));
    return this.#spoilt ??= { add, create: out.create.bind(out) } as Output;
  }

  #survives(data: DataView, offset: number): boolean {
    const hits = this.#hits.moveTo(data, offset), traces = this.#traces.moveTo(data, offset);
    const gain = this.#gains.get(crystalOf(hits));
    if (!gain) return gain === undefined;
    if (hits.id === psa.id) {
      hits.coreEnergy *= gain, hits.lowGainCoreEnergy *= gain;
      for (let hit = 0; hit < hits.hitCount; hit++) hits.hit(hit).energy *= gain;
    } else {
      for (let segment = 0; segment < layout.SEGMENTS; segment++) traces.segment(segment).energy *= gain;
      for (let core = 0; core < layout.CORES; core++) traces.core(core).energy *= gain;
    }
    return true;
  }
}
