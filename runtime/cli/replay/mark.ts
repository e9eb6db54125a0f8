// The file by which `agaflow replay` knows, in a run's output folder, how far it came there and with which settings.
import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join, parse } from "node:path";
import * as v from "valibot";
import { InputError } from "../../adf/error.ts";
import { pathsIn } from "../../sdk/access.ts";
import { findChain } from "../../storage/find_files.ts";
import { readSha256, sha256 } from "../../storage/fingerprints.ts";
import { writeOutputFile } from "../../storage/output_file.ts";
import { laterInSeries } from "../../storage/output_series.ts";
import { formatJson, readTextIfPresent } from "../../storage/text_file.ts";
import type { Plan } from "../../topology/plan.ts";

const Mark = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ format: v.literal(1), complete: v.boolean(), settings: v.string(), outputs: v.array(v.string()) }),
);
/** Larger ones, such as bases, are known by their size and date. */
const MOST_BYTES_HASHED = 1 << 20;
/** A Conf folder, and its crystals' folders. */
const FOLDER_DEPTH = 2;

function stateOf(path: string, depth: number): unknown {
  const found = statSync(path, { throwIfNoEntry: false });
  if (found?.isFile()) return found.size > MOST_BYTES_HASHED ? [found.size, found.mtimeMs] : readSha256(path);
  if (!found?.isDirectory() || depth === 0) return null;
  const names = readdirSync(path).filter((name) => !name.startsWith(".")).sort();
  return names.map((name) => [name, stateOf(join(path, name), depth - 1)]);
}

/** Changes with the actors, their options, their calibrations and the sizes of their inputs. */
function digestOf({ nodes }: Plan): string {
  const states = new Map<string, unknown>();
  const actors = nodes.map(({ name, use, actor, options, inputs, policy }) => {
    const { inputPath, inputFiles } = pathsIn(actor?.manifest.options ?? {}, actor ? options : {});
    for (const path of inputPath) if (!states.has(path)) states.set(path, stateOf(path, FOLDER_DEPTH));
    // A file that joins a reader's chain later, as a copy from the archive goes on, is new data.
    const files = use === "adf-reader" && options.chain ? inputFiles.flatMap(findChain) : inputFiles;
    return [name, use, actor?.plugin?.hash, options, inputs, policy, files.map((path) => statSync(path).size)];
  });
  return sha256(JSON.stringify([actors, [...states]]));
}

export class ReplayMark {
  #path: string;
  #settings: string;
  #found?: v.InferOutput<typeof Mark>;

  constructor(readonly plan: Plan) {
    this.#path = join(plan.out, `${parse(plan.file).name}.replay.json`);
    this.#settings = digestOf(plan);
    const text = readTextIfPresent(this.#path), read = text === undefined ? undefined : v.safeParse(Mark, text);
    if (read?.success === false) throw new InputError(`${this.#path} is damaged, or of a later release: delete it`);
    this.#found = read?.output;
  }

  /** What the folder holds. `partial` outputs are those of a replay that did not end, or have been deleted in part. */
  get state(): "unknown" | "partial" | "outdated" | "current" {
    const found = this.#found;
    if (!found) return "unknown";
    if (!found.complete) return "partial";
    if (found.settings !== this.#settings) return "outdated";
    return found.outputs.every((path) => existsSync(path)) ? "current" : "partial";
  }

  /** The outputs that a replay has made here, or was about to. */
  get outputs(): string[] {
    return this.#found?.outputs ?? [];
  }

  /** Whether another has written this output since. A replay that is killed cannot list a tree's later files. */
  isForeign(path: string): boolean {
    return existsSync(path) && !this.outputs.some((own) => own === path || laterInSeries(own).includes(path));
  }

  async save(complete: boolean, outputs: string[]): Promise<void> {
    await this.#write({ format: 1, complete, settings: this.#settings, outputs });
  }

  /** For a run that was refused before it touched anything. */
  async restore(): Promise<void> {
    if (this.#found) await this.#write(this.#found);
    else rmSync(this.#path, { force: true });
  }

  async #write(mark: v.InferOutput<typeof Mark>): Promise<void> {
    mkdirSync(this.plan.out, { recursive: true });
    await writeOutputFile(this.#path, formatJson(mark));
  }
}
