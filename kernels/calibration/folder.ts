// Finds a crystal's calibration: in its folder, in a Conf folder of such folders, or in the simulator's constants.
import { type CrystalEvent, crystalId, crystalName, FrameError, InputError, layout } from "../../runtime/adf/mod.ts";
import { type SimulatedCrystal, simulatedCrystal } from "../digitiser/simulated_crystal.ts";

/** In place of a path, for frames from the simulator. */
export const SIMULATED = "simulated";

/** Gives undefined if there is no such file. */
export type ReadText = (path: string) => string | undefined;
type Parse<Content> = (text: string, path: string) => Content;

export class Folder {
  constructor(readonly path: string, private readonly readText: ReadText) {}

  /** Undefined if there is no such file. */
  optional<Content>(name: string, parse: Parse<Content>): Content | undefined {
    const path = `${this.path}/${name}`, text = this.readText(path);
    return text === undefined ? undefined : parse(text, path);
  }

  required<Content>(name: string, parse: Parse<Content>): Content {
    const content = this.optional(name, parse);
    if (content === undefined) throw new InputError(`${this.path}/${name} does not exist`);
    return content;
  }
}

export interface Loader<Calibration> {
  /** A crystal's folder holds at least one of these files. */
  landmarks: string[];
  fromFolder(folder: Folder): Calibration;
  fromSimulation(crystal: SimulatedCrystal): Calibration;
}

export interface CalibrationSource<Calibration> {
  /** Throws a `FrameError` if none holds for this frame. */
  of(frame: CrystalEvent): Calibration;
}

/** Each crystal of a Conf folder is read when its first frame comes, so one that gives none may have bad files. */
export class Calibrations<Calibration> implements CalibrationSource<Calibration> {
  #known = new Map<number, Calibration>();
  /** Set if `path` is one crystal's folder; `crystal` if that folder is named after it. */
  #only?: { calibration: Calibration; crystal?: number };

  constructor(
    readonly path: string,
    private readonly readText: ReadText,
    private readonly loader: Loader<Calibration>,
  ) {
    if (path === SIMULATED) return;
    if (this.#isCrystalFolder(path)) {
      const name = path.split(/[/\\]/).findLast((part) => part !== "") ?? "";
      this.#only = { calibration: loader.fromFolder(new Folder(path, readText)), crystal: crystalId(name) };
      return;
    }
    const crystals = Array.from({ length: layout.CRYSTALS }, (_, crystal) => crystal);
    if (!crystals.some((crystal) => this.#isCrystalFolder(this.#folderOf(crystal)))) {
      throw new InputError(`${path} holds no ${loader.landmarks.join(" or ")}, nor a folder such as 00A that does`);
    }
  }

  of(frame: CrystalEvent): Calibration {
    const key = (this.path === SIMULATED ? frame.crystalStatus << 16 : 0) | frame.crystal;
    let calibration = this.#known.get(key);
    if (!calibration) this.#known.set(key, calibration = this.#load(frame));
    return calibration;
  }

  /** What is wrong in the folders that are otherwise read only when their crystal's first frame comes. */
  faults(): string[] {
    if (this.path === SIMULATED || this.#only) return [];
    const folders = Array.from({ length: layout.CRYSTALS }, (_, crystal) => this.#folderOf(crystal));
    return folders.filter((path) => this.#isCrystalFolder(path)).flatMap((path) => {
      try {
        return this.loader.fromFolder(new Folder(path, this.readText)), [];
      } catch (error) {
        if (error instanceof InputError) return [error.message];
        throw error;
      }
    });
  }

  #folderOf(crystal: number): string {
    return `${this.path}/${crystalName(crystal)}`;
  }

  #isCrystalFolder(path: string): boolean {
    return this.loader.landmarks.some((name) => this.readText(`${path}/${name}`) !== undefined);
  }

  #load({ crystal, crystalStatus, offset }: CrystalEvent): Calibration {
    const fail = (reason: string): never => {
      throw new FrameError(`crystal ${crystalName(crystal)} has no calibration: ${reason}`, offset);
    };
    if (crystal >= layout.CRYSTALS) {
      throw new FrameError(`the crystal's id is ${crystal}, beyond the last, 179`, offset);
    }
    if (this.path === SIMULATED) {
      const constants = simulatedCrystal(crystal, crystalStatus);
      return this.loader.fromSimulation(constants ?? fail("its frames do not come from the simulator's traces"));
    }
    if (this.#only) {
      const { calibration, crystal: owner = crystal } = this.#only;
      return owner === crystal ? calibration : fail(`${this.path} is another's. Give the folder above it`);
    }
    const path = this.#folderOf(crystal);
    if (!this.#isCrystalFolder(path)) fail(`${path} holds no ${this.loader.landmarks.join(" or ")}`);
    return this.loader.fromFolder(new Folder(path, this.readText));
  }
}
