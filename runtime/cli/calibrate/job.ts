// What the calibrate commands share: reading the frames, and printing, drawing and keeping the results.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { DEFAULT_TAG } from "../../../kernels/calibration/options.ts";
import {
  type Batch,
  type CrystalEvent,
  crystalName,
  Frame,
  type FrameType,
  idAt,
  InputError,
  layout,
  nextNested,
} from "../../adf/mod.ts";
import { formatCount } from "../../sdk/format.ts";
import { checkTag, Conditions, type NewFile } from "../../storage/conditions/database.ts";
import type { Validity } from "../../storage/conditions/validity.ts";
import { takenName, writeOutputFile } from "../../storage/output_file.ts";
import { calibrationPage, type Entry } from "../../web/calibration/page.ts";
import { catalogue, pathsOf, readBatches } from "../adf_input.ts";
import { EXIT, formatTable, print, printJson } from "../common.ts";
import { Conf } from "./conf.ts";

export interface JobFlags {
  calibration?: string;
  output?: string;
  database?: string;
  tag?: string;
  runs?: [number | null, number | null];
  page?: string;
  force?: boolean;
  json?: boolean;
}

export interface Result extends Entry {
  crystal?: number;
  /** For `--json`, beside the reason or the warning. */
  values: object;
  /** It goes to no file, so it is printed however many results there are. */
  isPrinted?: boolean;
}

/** Files that hold for a while only. */
export type Revision = Pick<Validity, "from" | "until"> & { files: NewFile[] };

const MOST_ROWS = 60, FILES_AT_ONCE = 16;

export const crystalFailure = (crystal: number, reason: string): Result => ({
  crystal,
  group: crystalName(crystal),
  name: "crystal",
  reason,
  values: {},
});

/** What each crystal gathers. One whose files do not allow it gets the reason instead, and does not stop the others. */
export class ByCrystal<Gatherer> {
  #made: (Gatherer | string)[] = [];

  constructor(private readonly make: (crystal: number) => Gatherer) {}

  of({ crystal }: CrystalEvent): Gatherer | undefined {
    if (crystal >= layout.CRYSTALS) {
      throw new InputError(`a frame's crystal is ${crystal}, beyond the last, ${layout.CRYSTALS - 1}`);
    }
    try {
      this.#made[crystal] ??= this.make(crystal);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.#made[crystal] = error.message;
    }
    const made = this.#made[crystal];
    return typeof made === "string" ? undefined : made;
  }

  results(fit: (gatherer: Gatherer, crystal: number) => Result[] | string): Result[] {
    return this.#made.flatMap((made, crystal) => {
      const results = typeof made === "string" ? made : fit(made, crystal);
      return typeof results === "string" ? [crystalFailure(crystal, results)] : results;
    });
  }
}

export class Job {
  readonly paths: string[];
  readonly conf: Conf;
  #page?: string;

  constructor(readonly step: string, inputs: string[], readonly flags: JobFlags) {
    const { calibration, output, database, tag, runs } = flags;
    if (!database && (tag !== undefined || runs)) throw new InputError("--tag and --runs are for --database");
    if (tag !== undefined) checkTag(tag);
    this.paths = [...new Set(pathsOf(inputs))];
    this.conf = new Conf(calibration ?? (output && existsSync(output) ? output : undefined));
    this.#page = flags.page;
    if (flags.page) this.#refuseOverwriting([flags.page]);
  }

  /**
   * Gives `take` the frames of the first of `types` that comes, also inside events, and returns that type. `other` gets
   * all the rest.
   */
  async read<View extends Frame>(
    types: FrameType<View>[],
    take: (frame: View, batch: Batch) => void,
    other?: (frame: Frame) => void,
  ): Promise<FrameType<View>> {
    const any = new Frame(), seen = new Set<number>();
    let type: FrameType<View> | undefined, view: View | undefined;
    for await (const batch of readBatches(this.paths, {})) {
      for (let at = 0, { data } = batch; at < batch.length; at = nextNested(data, at)) {
        const id = idAt(data, at);
        if (!type) seen.add(id), type = types.find((wanted) => wanted.id === id), view = type && new type.View();
        if (id === type?.id) take(view!.moveTo(data, at), batch);
        else other?.(any.moveTo(data, at));
      }
    }
    if (type) return type;
    const found = [...seen].slice(0, 8).map((id) => catalogue.nameOf(id)).join(", ") || "no frames";
    throw new InputError(
      `calibrate ${this.step} needs ${types.map(({ name }) => name).join(" or ")} frames, but the input has ${found}`,
    );
  }

  /** `name` is that of the page in the output folder. Nothing is written unless all can be. */
  async finish(results: Result[], name: string = this.step, revisions: Revision[] = []): Promise<void> {
    const { output, database, json } = this.flags, good = results.filter(({ reason }) => !reason);
    if (json) {
      printJson(results.map(({ crystal, values, reason, warning }, index) => ({
        index,
        crystal: crystal === undefined ? undefined : crystalName(crystal),
        ...values,
        reason,
        warning,
      })));
    } else printResults(results);
    const files = output && good.length > 0 ? this.conf.filesFor(output) : new Map<string, Uint8Array | string>();
    const page = this.#page ?? (output && join(output, `${name}.html`)), say = json ? console.error : print;
    const inputs = basename(this.paths[0]) + (this.paths.length > 1 ? ` and ${this.paths.length - 1} more` : "");
    if (page) files.set(page, calibrationPage(`Calibration of ${name.replace("_", " ")}: ${inputs}`, results));
    this.#refuseOverwriting([...files.keys()]);
    const calibrated = this.conf.filesOf(new Set(good.flatMap(({ crystal }) => crystal ?? [])));
    if (database && good.length > 0) {
      say(this.#store(database, `calibrate ${this.step} ${inputs}`, calibrated, revisions));
    }
    // Each file waits for the disk, so several wait together.
    const queue = files.entries(),
      write = async (): Promise<void> => {
        for (const [path, content] of queue) await writeOutputFile(path, content);
      };
    await Promise.all(Array.from({ length: FILES_AT_ONCE }, write));
    if (page) {
      say(
        `Wrote ${
          files.size > 1 ? `${formatCount(files.size - 1)} ${files.size > 2 ? "files" : "file"} to ${output}, and ` : ""
        }${page}`,
      );
    }
    if (good.length > 0) return;
    console.error("error: nothing could be calibrated");
    Deno.exitCode = EXIT.incomplete;
  }

  #store(database: string, note: string, files: NewFile[], later: Revision[]): string {
    if (files.length === 0) {
      throw new InputError(`nothing was stored in ${database}, since no result belongs to a crystal's files`);
    }
    const { tag = DEFAULT_TAG, runs: [firstRun, lastRun] = [null, null] } = this.flags,
      conditions = new Conditions(database);
    const numbers = [{ files, from: null, until: null }, ...later].map(({ files, from, until }) =>
      conditions.store(files, { tag, note, firstRun, lastRun, from, until })
    );
    return `Stored ${later.length > 0 ? `revisions ${numbers[0]} to` : "revision"} ${numbers.at(-1)} in ${database}`;
  }

  #refuseOverwriting(paths: string[]): void {
    const taken = !this.flags.force && takenName(paths);
    if (taken) {
      throw new InputError(`${taken} exists, so nothing was written. Choose another name, or replace it with --force.`);
    }
  }
}

/** Of many results, only those that are flagged. */
function printResults(results: Result[]): void {
  const flagged = results.filter(({ reason, warning }) => reason ?? warning),
    shown = results.length > MOST_ROWS
      ? results.filter(({ isPrinted, reason, warning }) => isPrinted ?? reason ?? warning)
      : results;
  const rows = shown.slice(0, MOST_ROWS).map(({ group, name, text, reason, warning }) => [
    group,
    name,
    reason ? `no result: ${reason}` : [text, warning].filter(Boolean).join("; suspect: "),
  ]);
  if (rows.length > 0) print(formatTable(rows));
  if (shown.length > rows.length) print(`and ${formatCount(shown.length - rows.length)} more that are flagged`);
  const bad = flagged.filter(({ reason }) => reason).length;
  print(
    `${formatCount(results.length - flagged.length)} good, ${formatCount(flagged.length - bad)} suspect, ${
      formatCount(bad)
    } without a result`,
  );
}
