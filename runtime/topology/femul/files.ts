// BasicAFP and BasicAFC, which read and write ADF files, and the consumer None.
import { type Row, rowsOf } from "../../../kernels/common/text_table.ts";
import { InputError } from "../../adf/mod.ts";
import type { Written } from "../../sdk/options.ts";
import type { Site, Translation } from "./step.ts";

/** Files gain this in the collaboration's archive, and settings may or may not have followed. */
const ARCHIVE_PREFIX = "SRM_AGATA_";
const SUFFIXES = ["", ".zst", ".gz"];
/** A quarter of a keV a bin. */
const ENERGY_AXIS = { to: "8 MeV", bins: 32_000 };

function firstFileOf({ settings }: Site): { row: Row; folder: string; name: string } {
  const [text, path] = settings(), [row, further] = rowsOf(text, path);
  if (!row) throw new InputError(`${path}: the settings file is empty`);
  further?.fail("this file takes a single line");
  const [folder, prefix] = row.expect(3, "folder, prefix, first number").fields;
  return { row, folder, name: `${prefix}${String(row.integer(2, "the first number", 0, 9999)).padStart(4, "0")}.adf` };
}

export const fileProducer: Translation = (site) => {
  const { directory, chain } = site, { row, folder, name } = firstFileOf(site);
  const other = name.startsWith(ARCHIVE_PREFIX) ? name.slice(ARCHIVE_PREFIX.length) : ARCHIVE_PREFIX + name;
  const places = [name, other].flatMap((stem) => SUFFIXES.map((end) => directory.input(chain, folder, stem + end)));
  const found = places.find(({ path }) => directory.exists(path));
  if (!found) directory.lack(row, `${places[0].path} does not exist`);
  return {
    name: "read",
    use: "adf-reader",
    options: { files: [(found ?? places[0]).written, row], chain: [true, row] },
  };
};

export const fileConsumer: Translation = (site) => {
  const { row, folder, name } = firstFileOf(site);
  return { name: "save", use: "adf-writer", options: { file: [site.directory.output(site.chain, folder, name), row] } };
};

/** Such a chain is run for the spectra that femul's actors fill on the way. */
export const noConsumer: Translation = ({ directory, chain, link: { row }, stream }) => {
  const spectra: Record<string, Written> = {};
  if (stream.holdsHits) spectra.cores = { x: { quantity: "core.energy", ...ENERGY_AXIS }, frame: "data:psa" };
  if (stream.geometry) spectra.tracked = { x: { quantity: "gamma.corrected_energy", ...ENERGY_AXIS } };
  if (stream.key?.startsWith("event:")) spectra.fold = { x: { quantity: "event.fold", to: 64 } };
  if (Object.keys(spectra).length === 0) spectra.crystals = { x: { quantity: "crystal.id", to: 180 } };
  const file = directory.output(chain, `Out/${chain.folder}`, "spectra.root");
  return { name: "spectra", use: "histogram", options: { file: [file, row], spectra: [spectra, row] } };
};
