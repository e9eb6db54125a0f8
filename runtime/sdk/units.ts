// Values with units. Inside the program they are plain numbers in the first unit of each row.
import { InputError } from "../adf/error.ts";

const UNITS = {
  energy: { keV: 1, eV: 1e-3, MeV: 1e3 },
  length: { mm: 1, um: 1e-3, µm: 1e-3, cm: 10, m: 1e3 },
  duration: { ns: 1, ticks: 10, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, min: 60e9, h: 3600e9 },
  rate: { Hz: 1, kHz: 1e3, MHz: 1e6 },
  size: { B: 1, kB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 },
  voltage: { V: 1, kV: 1e3 },
  angle: { rad: 1, mrad: 1e-3, deg: Math.PI / 180 },
} satisfies Record<string, Record<string, number>>;

export type Dimension = keyof typeof UNITS;

export const DIMENSIONS = Object.keys(UNITS) as Dimension[];

export const TICKS_A_SECOND: number = UNITS.duration.s / UNITS.duration.ticks;

export const NUMBER_PATTERN = String.raw`[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`;
const VALUE = new RegExp(`^(${NUMBER_PATTERN})\\s*(.*)$`);

export const unitsOf = (dimension: Dimension): string[] => Object.keys(UNITS[dimension]);

/** The dimension that the program measures in this unit. */
export const dimensionOf = (unit?: string): Dimension | undefined =>
  DIMENSIONS.find((dimension) => unitsOf(dimension)[0] === unit);

/** Splits "1.5 MeV" into its number and the rest; undefined if it does not start with a finite number. */
export function splitNumber(text: string): [number, string] | undefined {
  // Compatibility forms turn a pasted no-break space into a space; word processors also swap the minus sign.
  const match = VALUE.exec(text.normalize("NFKC").replace("μ", "µ").replace("−", "-").trim());
  return match && Number.isFinite(Number(match[1])) ? [Number(match[1]), match[2]] : undefined;
}

/** Only zero may go without a unit. */
export function parseQuantity(text: string, dimension: Dimension): number {
  const units: Record<string, number> = UNITS[dimension], names = unitsOf(dimension);
  const [number, unit] = splitNumber(text) ?? [NaN, "?"];
  if (number === 0 && unit === "") return 0;
  if (unit === "") throw new InputError(`${text} needs a unit, as in "${text} ${names[0]}"`);
  if (!Object.hasOwn(units, unit)) {
    throw new InputError(`"${text}" is not a number followed by one of ${names.join(", ")}`);
  }
  // Rounding undoes the binary error of a product such as 0.07 x 1000.
  return Number((number * units[unit]).toPrecision(15));
}
