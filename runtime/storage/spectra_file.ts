// Saves spectra in the format that the file's extension names: ROOT histograms, TkT's bare arrays, or else JSON.
import { Buffer } from "node:buffer";
import { basename, extname, parse } from "node:path";
import { InputError } from "../adf/error.ts";
import { spectraFile, type Spectrum } from "../sdk/spectrum.ts";
import { writeOutputFile } from "./output_file.ts";
import { RootFile } from "./root/file.ts";
import { histogramObject } from "./root/histogram.ts";
import { encodeSpec, formatInName, type SpecFormat, specName, typeFor } from "./spec_file.ts";

/** By name. A TkT file keeps no variances. */
export type Spectra = Record<string, Spectrum>;

function formatOf(path: string): "root" | "tkt" | "json" {
  const extension = extname(path).toLowerCase();
  return extension === ".root" ? "root" : extension === ".spec" || extension === ".matr" ? "tkt" : "json";
}

const namesFormat = (path: string): boolean => /__\d.*__/.test(basename(path));

/** The spectra lie end to end, so they must have one shape. */
function tktFormat(path: string, spectra: Spectra): SpecFormat {
  const shapes = Object.values(spectra).map(({ x, y }) => y ? [x.bins, y.bins] : [x.bins]), [bins = []] = shapes;
  const odd = shapes.findIndex((shape) => shape.join() !== bins.join()), names = Object.keys(spectra);
  if (odd >= 0) {
    throw new InputError(
      `${path}: the spectra of a TkT file must have the same bins, but ${names[0]} has ${bins.join(" x ")} and ` +
        `${names[odd]} ${shapes[odd].join(" x ")}`,
    );
  }
  const shape = shapes.length > 1 ? [shapes.length, ...bins] : bins;
  if (!namesFormat(path)) {
    return { shape, type: Object.values(spectra).every(({ counts }) => typeFor(counts) === "UI") ? "UI" : "D" };
  }
  const named = formatInName(path), count = named.shape.slice(0, -bins.length).reduce((all, size) => all * size, 1);
  if (named.shape.slice(-bins.length).join() === bins.join() && (count === shapes.length || count === 0)) return named;
  throw new InputError(`${path}: the name says ${named.shape.join("-")}, but the spectra are ${shape.join("-")}`);
}

/** Call it before the spectra are filled: it refuses those that the file cannot hold. */
export function checkSpectraFile(
  path: string,
  spectra: Spectra,
  warn: (message: string) => void,
  mayHoldFractions = false,
): void {
  const odd = formatOf(path) === "root" && Object.keys(spectra).find((name) => !/^[^/;:]{1,200}$/.test(name));
  if (typeof odd === "string") {
    throw new InputError(`ROOT cannot find a histogram named "${odd}": use 1 to 200 characters, and no / ; or :`);
  }
  if (formatOf(path) !== "tkt") return;
  const format = tktFormat(path, spectra), { name, ext, base } = parse(path);
  if (mayHoldFractions && !(namesFormat(path) && ["F", "D"].includes(format.type))) {
    const fitting = specName("Ana", { ...format, type: "F" }, "gated", ext.slice(1));
    throw new InputError(`${path}: counts less a background are not whole numbers, so name it like ${fitting}`);
  }
  if (namesFormat(path)) return;
  warn(
    `${base} does not say its shape and type, as TkT expects: name it like ${
      specName("Ana", format, name, ext.slice(1))
    }`,
  );
}

/** Returns the name that the file has. */
export function writeSpectra(path: string, spectra: Spectra, complete = true): Promise<string> {
  if (formatOf(path) === "json") return writeOutputFile(path, spectraFile(spectra), complete);
  if (formatOf(path) === "tkt") {
    const { type } = tktFormat(path, spectra);
    return writeOutputFile(
      path,
      Buffer.concat(Object.values(spectra).map(({ counts }) => encodeSpec(counts, type))),
      complete,
    );
  }
  // Spectra are small, so they take the compression that every version of ROOT reads.
  const file = new RootFile(path, "zlib");
  return file.close(complete, () => {
    for (const [name, spectrum] of Object.entries(spectra)) file.addObject(histogramObject(name, spectrum));
  });
}
