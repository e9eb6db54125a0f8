// Gives an actor the calibration that holds for each frame, from a conditions database or from files.
import { Calibrations, type CalibrationSource, Folder, type Loader } from "../../../kernels/calibration/mod.ts";
import { type CalibrationSettings, DEFAULT_TAG } from "../../../kernels/calibration/options.ts";
import { type CrystalEvent, crystalName, FrameError, InputError } from "../../adf/mod.ts";
import { readTextIfPresent } from "../text_file.ts";
import { Conditions } from "./database.ts";
import { boundariesOf, dependsOnRun, holdsAt, holdsInRun, type StoredFile, unshadowed } from "./validity.ts";

/** A stretch of time in which none of a crystal's files changes. */
interface Span<Calibration> {
  from: number;
  until: number;
  calibration: Calibration;
}

interface Timeline<Calibration> {
  files: StoredFile[];
  /** From -Infinity to Infinity. Span n runs from boundary n to the next. */
  boundaries: number[];
  spans: Map<number, Span<Calibration>>;
}

/** The index of the last boundary that is not after the timestamp. */
function spanIndex(boundaries: number[], timestamp: number): number {
  let low = 0;
  for (let high = boundaries.length - 1; high - low > 1;) {
    const middle = (low + high) >> 1;
    if (boundaries[middle] <= timestamp) low = middle;
    else high = middle;
  }
  return low;
}

/** A frame's own timestamp picks its calibration, so the order of the frames and their batches do not matter. */
class StoredCalibrations<Calibration> implements CalibrationSource<Calibration> {
  #current = new Map<number, Span<Calibration>>();
  #timelines = new Map<number, Timeline<Calibration>>();
  #conditions: Conditions;
  #tag: string;
  #run?: number;
  #revision: number;

  constructor({ calibration: path, conditions }: CalibrationSettings, private readonly loader: Loader<Calibration>) {
    this.#conditions = new Conditions(path);
    this.#tag = conditions.tag ?? DEFAULT_TAG;
    this.#run = conditions.run;
    this.#revision = this.#conditions.pin(this.#tag, conditions.revision).revision;
    const needsRun = (): boolean =>
      this.#conditions.revisions().some((stored) =>
        stored.tag === this.#tag && stored.revision <= this.#revision && dependsOnRun(stored)
      );
    if (this.#run === undefined && needsRun()) {
      throw new InputError(
        `the calibrations in ${path} depend on the run. Say in which one the data were taken, as in "conditions: { run: 42 }".`,
      );
    }
  }

  of(frame: CrystalEvent): Calibration {
    const { crystal, timestamp } = frame;
    let span = this.#current.get(crystal);
    if (!span || timestamp < span.from || timestamp >= span.until) this.#current.set(crystal, span = this.#find(frame));
    return span.calibration;
  }

  #find(frame: CrystalEvent): Span<Calibration> {
    const { files, boundaries, spans } = this.#timelineOf(frame.crystal),
      index = spanIndex(boundaries, frame.timestamp);
    if (!spans.has(index)) {
      spans.set(index, {
        from: boundaries[index],
        until: boundaries[index + 1],
        calibration: this.#load(files, frame),
      });
    }
    return spans.get(index)!;
  }

  #timelineOf(crystal: number): Timeline<Calibration> {
    if (!this.#timelines.has(crystal)) {
      const files = this.#conditions.files({ tag: this.#tag, crystal, revision: this.#revision });
      const boundaries = [-Infinity, ...boundariesOf(files.filter((file) => this.#holdsInRun(file))), Infinity];
      this.#timelines.set(crystal, { files, boundaries, spans: new Map() });
    }
    return this.#timelines.get(crystal)!;
  }

  #holdsInRun(file: StoredFile): boolean {
    return this.#run === undefined || holdsInRun(file, this.#run);
  }

  #load(files: StoredFile[], { crystal, timestamp, offset }: CrystalEvent): Calibration {
    const valid = unshadowed(files.filter((file) => this.#holdsInRun(file) && holdsAt(file, timestamp)));
    const fail = (missing: string): never => {
      const moment = `${this.#run === undefined ? "" : ` in run ${this.#run}`} at timestamp ${timestamp}`;
      const reason = `tag "${this.#tag}" of ${this.#conditions.path} has no ${missing} that is valid${moment}`;
      throw new FrameError(`crystal ${crystalName(crystal)} has no calibration: ${reason}`, offset);
    };
    if (!this.loader.landmarks.some((name) => valid.has(name))) fail(this.loader.landmarks.join(" or "));
    const folder = `${this.#conditions.path}:${this.#tag}/${crystalName(crystal)}`;
    const readText = (path: string): string | undefined => {
      const name = path.slice(folder.length + 1), file = valid.get(name);
      // A gap between intervals must not switch a correction off unnoticed.
      if (!file && files.some((other) => other.name === name)) fail(name);
      return file && new TextDecoder().decode(this.#conditions.content(file));
    };
    return this.loader.fromFolder(new Folder(folder, readText));
  }
}

export function openCalibrations<Calibration>(
  settings: CalibrationSettings,
  loader: Loader<Calibration>,
): CalibrationSource<Calibration> {
  const { calibration, conditions } = settings;
  if (Conditions.isAt(calibration)) return new StoredCalibrations(settings, loader);
  if (Object.values(conditions).some((value) => value !== undefined)) {
    throw new InputError(`"conditions" is for a conditions database, but the calibration is ${calibration}`);
  }
  return new Calibrations(calibration, readTextIfPresent, loader);
}

/** For `validate`. A fault in one of many crystals is only a warning, since the data may not hold that crystal. */
export function checkCalibrations(
  settings: CalibrationSettings,
  loader: Loader<unknown>,
  warn: (message: string) => void,
): void {
  const source = openCalibrations(settings, loader);
  if (source instanceof Calibrations) {
    for (const fault of source.faults()) warn(`${fault} (a frame of that crystal would end the run)`);
  }
}
