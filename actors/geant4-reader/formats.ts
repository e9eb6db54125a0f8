// The text that the AGATA Geant4 program writes, and the CSV made from it, as events of gamma rays with deposits.
import { crystalName, InputError, layout } from "agaflow";
import { fieldsOf, Row } from "../../kernels/common/text_table.ts";
import {
  CRYSTAL_LENGTH,
  distanceOutside,
  type Geometry,
  SECTORS,
  shapeOf,
  SLICES,
  toLocal,
  type Vector,
} from "../../kernels/geometry/mod.ts";

/** Takes what a file says, in its order. Each call names the line that it comes from. */
export interface Listener {
  event(row: Row): void;
  /** A gamma ray whose energy or direction is unknown has zeros there. */
  gammaRay(row: Row, keV: number, direction: Vector, emitter: Emitter): void;
  /** `local` is in the crystal's frame. */
  deposit(row: Row, crystal: number, segment: number, local: Vector, keV: number): void;
}

export interface Emitter {
  velocity: Vector;
  position: Vector;
}

const ZERO: Vector = [0, 0, 0];
const AT_REST: Emitter = { velocity: ZERO, position: ZERO };

const EVENT = -100, EMITTER_MOTION = -101, EMITTER_POSITION = -102, GAMMA_RAY = -1, FIRST_ANCILLARY = 1000;
const STARTS_DATA = /^-1(0[012])?$/;
const CSV_COLUMNS = ["event_num", "crystal", "edep", "x", "y", "z", "slice_sect"];
const CSV_SEPARATOR = /\s*[,;]\s*|\s+/;
const OUTSIDE_TOLERANCE_MM = 2;

function directionAt(row: Row, start: number, length: number): Vector {
  const vector = row.vector(start), norm = Math.hypot(...vector) || 1;
  return [length * vector[0] / norm, length * vector[1] / norm, length * vector[2] / norm];
}

function energyAt(row: Row, field: number): number {
  const keV = row.number(field, "the energy");
  return keV >= 0 && keV < 1e9 ? keV : row.fail(`the energy is ${keV} keV`);
}

/** Reads one file, line by line. Its first lines tell which of the two formats it has. */
export class Geant4Text {
  #line = 0;
  #read = this.#readHeader;
  #numbersEvents = false;
  #emitter = AT_REST;
  /** Whether the deposits that follow have a gamma ray to belong to. */
  #hasOwner = false;
  #hasEvent = false;
  #csvColumns: number[] = [];
  #csvWidth = 0;
  #csvEvent?: number;

  constructor(readonly path: string, readonly geometry: Geometry, readonly csvKeV: number, readonly to: Listener) {}

  add(line: string): void {
    this.#line++;
    this.#read(line);
  }

  end(): void {
    if (this.#read === this.#readHeader) {
      throw new InputError(
        `${this.path}: it is neither a GammaEvents file, whose header ends with a line that starts with $, ` +
          `nor a CSV file with the columns ${CSV_COLUMNS.join(", ")}`,
      );
    }
    if (!this.#hasEvent) throw new InputError(`${this.path}: there is no event after its header`);
  }

  #row(fields: string[]): Row {
    return new Row(fields, this.path, this.#line);
  }

  #readHeader(line: string): void {
    const names = csvFields(line.toLowerCase());
    if (line.includes("\0")) throw new InputError(`${this.path}: it is a binary file, not the simulation's text`);
    if (names[0]?.startsWith("$")) this.#read = this.#readGammaEvents;
    else if (this.#line === 1 && STARTS_DATA.test(names[0])) (this.#read = this.#readGammaEvents).call(this, line);
    else if (names.includes(CSV_COLUMNS[0])) {
      const missing = CSV_COLUMNS.find((name) => !names.includes(name));
      if (missing) this.#row(names).fail(`there is no column ${missing}`);
      this.#csvColumns = CSV_COLUMNS.map((name) => names.indexOf(name));
      this.#csvWidth = names.length;
      this.#read = this.#readCsv;
    }
  }

  #startEvent(row: Row): void {
    this.#hasEvent = true;
    this.#hasOwner = false;
    this.to.event(row);
  }

  #readGammaEvents(line: string): void {
    const row = this.#row(fieldsOf(line));
    if (row.fields.length === 0) return;
    const code = row.integer(0, "the first field", -1e6, 1e6);
    if (code >= FIRST_ANCILLARY) return;
    if (code >= 0) return this.#readHit(row);
    if (code === EVENT) this.#numbersEvents = true, this.#startEvent(row);
    else if (code === EMITTER_POSITION) this.#emitter = { ...this.#emitter, position: row.vector(1) };
    else if (code === EMITTER_MOTION) {
      const beta = row.number(1, "beta");
      if (!(beta >= 0 && beta < 0.999)) row.fail(`beta is ${beta}`);
      this.#emitter = { ...this.#emitter, velocity: directionAt(row, 2, beta) };
    } else if (code > EVENT) {
      const ray = code === GAMMA_RAY && { keV: energyAt(row, 1), direction: directionAt(row, 2, 1) };
      if (!this.#numbersEvents) this.#startEvent(row);
      this.#hasOwner = Boolean(ray);
      if (ray) this.to.gammaRay(row, ray.keV, ray.direction, this.#emitter);
    }
  }

  #readHit(row: Row): void {
    if (row.fields.length !== 7) row.expect(6, "crystal, energy, x, y, z, segment, and perhaps a time");
    if (!this.#hasEvent) row.fail("a hit comes before any emitted particle");
    if (!this.#hasOwner) this.to.gammaRay(row, 0, ZERO, this.#emitter);
    this.#hasOwner = true;
    this.#readDeposit(row, 0);
  }

  #readCsv(line: string): void {
    const fields = csvFields(line);
    if (fields.every((field) => field === "")) return;
    this.#row(fields).expect(this.#csvWidth, "as in the header");
    const row = this.#row(this.#csvColumns.map((column) => fields[column])), event = row.number(0, "event_num");
    if (event !== this.#csvEvent) {
      if (event < this.#csvEvent!) row.fail(`event ${event} follows event ${this.#csvEvent}: sort by event_num`);
      this.#csvEvent = event;
      this.#startEvent(row);
      this.to.gammaRay(row, this.csvKeV, ZERO, AT_REST);
    }
    this.#readDeposit(row, 1);
  }

  /** From `start` on, the fields are crystal, energy, x, y, z and the code 10 x slice + sector. */
  #readDeposit(row: Row, start: number): void {
    const crystal = row.integer(start, "the crystal", 0, layout.CRYSTALS - 1), keV = energyAt(row, start + 1);
    const code = row.integer(start + 5, "the segment code", 0, 10 * SLICES - 1), sector = code % 10;
    if (sector >= SECTORS) row.fail(`the segment code ${code} is not 10 x slice + sector`);
    const placement = this.geometry[crystal] ?? row.fail(`the geometry has no crystal ${crystalName(crystal)}`);
    const local = toLocal(placement, row.vector(start + 2)), [x, y, z] = local;
    const outside = Math.max(distanceOutside(shapeOf(crystal), x, y, z), -z, z - CRYSTAL_LENGTH);
    if (outside > OUTSIDE_TOLERANCE_MM) {
      row.fail(
        `the hit lies ${outside.toFixed(0)} mm outside crystal ${crystalName(crystal)}: ` +
          "set geometry to the position table of the simulated array",
      );
    }
    if (Math.fround(keV) > 0) this.to.deposit(row, crystal, SLICES * sector + (code - sector) / 10, local, keV);
  }
}

const csvFields = (line: string): string[] => fieldsOf(line.replaceAll('"', ""), CSV_SEPARATOR);
