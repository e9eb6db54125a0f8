// The gamma-ray lines of calibration sources.
import { InputError } from "../../runtime/adf/error.ts";
import { parseQuantity } from "../../runtime/sdk/units.ts";
import { findIsotope } from "../common/isotopes.ts";

export interface Line {
  keV: number;
  /** As a share of its isotope's strongest line. */
  strength: number;
  /** Strengths can be compared only within one. */
  isotope: string;
}

export interface Source {
  name: string;
  /** By rising energy. */
  lines: Line[];
}

/** Each line's keV, and its gamma rays in 100 decays. */
const ISOTOPES: Record<string, string> = {
  "22Na": "510.999 181, 1274.537 99.9",
  "56Co": "846.764 99.9, 1037.833 14, 1175.088 2.2, 1238.274 66.4, 1360.196 4.3, 1771.327 15.5, 2015.176 3, " +
    "2034.752 7.7, 2598.438 17, 3201.930 3.2, 3253.402 7.9",
  "60Co": "1173.228 99.9, 1332.492 100",
  "88Y": "898.036 93.7, 1836.052 99.3",
  "133Ba": "79.614 2.6, 80.998 33.3, 276.399 7.1, 302.851 18.3, 356.013 62.1, 383.849 8.9",
  "137Cs": "661.657 85",
  "152Eu": "121.782 28.4, 244.697 7.6, 344.279 26.6, 411.117 2.2, 443.961 3.1, 778.905 13, 867.380 4.2, " +
    "964.057 14.5, 1085.837 10.1, 1089.737 1.7, 1112.076 13.4, 1212.948 1.4, 1299.142 1.6, 1408.013 20.9",
  "207Bi": "569.698 97.8, 1063.656 74.6, 1770.228 6.9",
  "226Ra": "186.211 3.6, 241.997 7.3, 295.224 18.4, 351.932 35.6, 609.316 45.5, 768.356 4.9, 934.061 3.1, " +
    "1120.287 14.9, 1238.111 5.8, 1377.669 4, 1764.494 15.3, 2204.1 4.9",
  "228Th": "238.632 43.6, 583.187 30.6, 727.330 6.7, 860.56 4.5, 2614.511 35.8",
  "241Am": "59.541 35.9",
};

const LEAST_KEV = 10, GREATEST_KEV = 50_000, MOST_LINES = 60;

function linesOf(text: string): Line[] {
  const isotope = findIsotope(text, Object.keys(ISOTOPES));
  if (isotope) {
    const lines = ISOTOPES[isotope].split(", ").map((line) => line.split(" ").map(Number));
    const strongest = Math.max(...lines.map(([, intensity]) => intensity));
    return lines.map(([keV, intensity]) => ({ keV, strength: intensity / strongest, isotope }));
  }
  if (!/eV$/.test(text)) {
    throw new InputError(
      `the source "${text}" is none of ${Object.keys(ISOTOPES).join(", ")}, nor a line such as 511keV`,
    );
  }
  const keV = parseQuantity(text, "energy");
  if (keV >= LEAST_KEV && keV <= GREATEST_KEV) return [{ keV, strength: 1, isotope: text }];
  throw new InputError(`the line ${text} is outside ${LEAST_KEV} keV to ${GREATEST_KEV / 1000} MeV`);
}

/** Each text names isotopes or single lines, between commas. */
export function readSource(texts: string[]): Source {
  const parts = texts.flatMap((text) => text.split(/[,+]/)).map((part) => part.trim());
  const lines = [...new Map(parts.flatMap(linesOf).map((line) => [line.keV, line])).values()];
  if (lines.length > MOST_LINES) {
    throw new InputError(`the source has ${lines.length} lines, over the limit of ${MOST_LINES}`);
  }
  return { name: parts.join(", "), lines: lines.sort((a, b) => a.keV - b.keV) };
}
