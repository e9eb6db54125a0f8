// What is emitted in a decay: a calibration source's cascades, lines, or a continuum.
import { InputError } from "../../runtime/adf/error.ts";
import { parseQuantity } from "../../runtime/sdk/units.ts";
import { findIsotope } from "../common/isotopes.ts";
import { GREATEST_ENERGY, LEAST_ENERGY, MAX_EMITTED, type Transport } from "./mod.ts";

interface Line {
  keV: number;
  /** A continuum reaches this far above `keV`. */
  width: number;
  /** Below 1 where the level is not always fed this way, or converts. */
  chance: number;
}

interface Branch {
  /** Of all decays; what the branches leave over emits nothing. */
  share: number;
  lines: Line[];
}

const line = (keV: number, chance = 1): Line => ({ keV, width: 0, chance });
const branch = (percent: number, ...lines: Line[]): Branch => ({ share: percent / 100, lines });

const SM_122 = line(121.782, 0.462), SM_245 = line(244.697, 0.903), SM_444 = line(443.961, 0.127);
const GD_344 = line(344.279, 0.962);

const ISOTOPES: Record<string, Branch[]> = {
  "60Co": [branch(100, line(1173.228, 0.9985), line(1332.492))],
  "137Cs": [branch(85.1, line(661.657))],
  // The lines above 1 %, in their cascades in 152Sm and 152Gd.
  "152Eu": [
    branch(20.87, line(1408.013), SM_122),
    branch(14.51, SM_444, line(964.057), SM_122),
    branch(13.67, line(1112.076), SM_122),
    branch(10.11, SM_444, line(1085.837)),
    branch(4.23, line(867.38), SM_245, SM_122),
    branch(1.42, line(1212.948), SM_245, SM_122),
    branch(2.71, SM_245, SM_122),
    branch(4.3, SM_122),
    branch(12.93, line(778.905), GD_344),
    branch(2.24, line(411.117), GD_344),
    branch(1.73, line(1089.737), GD_344),
    branch(1.63, line(1299.142), GD_344),
    branch(9.13, GD_344),
  ],
};

function readEnergy(text: string): number {
  const keV = parseQuantity(text, "energy");
  if (keV >= LEAST_ENERGY && keV <= GREATEST_ENERGY) return keV;
  throw new InputError(`${text} is outside ${LEAST_ENERGY} keV to ${GREATEST_ENERGY / 1000} MeV`);
}

function readPart(text: string): Branch[] {
  const isotope = findIsotope(text, Object.keys(ISOTOPES));
  if (isotope) return ISOTOPES[isotope];
  try {
    const [low, high = low, ...more] = text.split(/\s+to\s+/i).map(readEnergy);
    if (high < low || more.length > 0) throw new InputError(`"${text}" is not a rising range`);
    return [branch(100, { keV: low, width: high - low, chance: 1 })];
  } catch (error) {
    const forms = `${Object.keys(ISOTOPES).join(", ")}, a line such as "1 MeV" or a range such as "50 keV to 3 MeV"`;
    throw new InputError(`source: ${(error as Error).message}. A source is ${forms}.`);
  }
}

export class Source {
  #parts: Branch[][];

  /** Every decay emits all of `parts`, `multiplicity` times over. */
  constructor(parts: string[], readonly multiplicity: number) {
    if (parts.length === 0) throw new InputError("source: the list is empty");
    this.#parts = parts.map(readPart);
    const longest = this.#parts.map((branches) => Math.max(...branches.map(({ lines }) => lines.length)));
    const most = multiplicity * longest.reduce((a, b) => a + b);
    if (most > MAX_EMITTED) {
      throw new InputError(`a decay could emit ${most} gamma rays, over the limit of ${MAX_EMITTED}`);
    }
  }

  /** Call it between the transport's `begin` and `finish`. */
  decay(transport: Transport): void {
    for (let copy = 0; copy < this.multiplicity; copy++) {
      for (const branches of this.#parts) this.#emitOneOf(branches, transport);
    }
  }

  #emitOneOf(branches: Branch[], transport: Transport): void {
    let draw = transport.random();
    for (const { share, lines } of branches) {
      if ((draw -= share) >= 0) continue;
      for (const { keV, width, chance } of lines) {
        if (transport.random() < chance) transport.emit(keV + width * transport.random());
      }
      return;
    }
  }
}
