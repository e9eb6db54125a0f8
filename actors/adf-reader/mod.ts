import {
  type Batch,
  BatchPool,
  Catalogue,
  choice,
  defineActor,
  flag,
  idAt,
  InputError,
  inputFiles,
  list,
  nextNested,
  text,
} from "agaflow";
import { AdfFile } from "../../runtime/storage/input/adf_file.ts";
import { ChainedFiles, MergedFiles } from "../../runtime/storage/input/adf_files.ts";
import { findChain } from "../../runtime/storage/find_files.ts";
import { canBeShared, SharedAdfFiles } from "../../runtime/storage/input/shared_adf_files.ts";
import { settlesWithin } from "../../runtime/storage/waiting.ts";

const SURVEY_BYTES = 1 << 17;
const MOST_FILES_SURVEYED = 256;
const SILENCE_MS = 200;

const pathsOf = ({ files, chain }: { files: string[]; chain: boolean }): string[] =>
  chain ? [...new Set(files.flatMap(findChain))] : files;

async function idsAtStart(path: string): Promise<number[]> {
  using file = await AdfFile.open(path, new Catalogue());
  const batch = await file.next(new BatchPool(SURVEY_BYTES)), ids = new Set<number>();
  for (let at = 0; batch && at < batch.length; at = nextNested(batch.data, at)) ids.add(idAt(batch.data, at));
  return [...ids];
}

export default defineActor({
  summary: "Reads ADF files: plain, gzip or zstd. Reads recorded runs too, even while they are being written.",
  role: "producer",
  givesAnything: true,
  options: {
    files: inputFiles("A file, a run's folder, a pattern such as Data/psa_*.adf, or a list of these."),
    chain: flag("Go on from psa_0000.adf to psa_0001.adf and so on, to the last in its folder.").default(false),
    order: choice("Read the files one after another, or merge them by timestamp.", ["files", "time"]).default("files"),
    streams: list("Of a run, read only the streams of these recorders, such as record/00A.", text()).optional(),
    allow_empty: flag("Let the run go on if the files hold no frame at all.").default(false),
  },

  async survey(options): Promise<number[] | undefined> {
    const paths = pathsOf(options), ids = [];
    // A pipe can be read only once, and a run may not hold a frame yet.
    if (paths.length > MOST_FILES_SURVEYED || !paths.every((path) => Deno.statSync(path).isFile)) return undefined;
    // Damage is left for the run to report, in its turn.
    for (const path of paths) ids.push(...await idsAtStart(path).catch(() => []));
    return ids;
  },

  shareable(options): boolean {
    const paths = pathsOf(options);
    return (options.order === "files" || paths.length === 1) && !options.streams && paths.every(canBeShared);
  },

  start({ options, catalogue, source, warn }) {
    const paths = pathsOf(options), Files = options.order === "time" && paths.length > 1 ? MergedFiles : ChainedFiles;
    const files = new Files(paths, {
      catalogue,
      source: (path) => source(path, "byte"),
      warn,
      streams: options.streams,
    });
    let empty = true, shared: SharedAdfFiles | undefined, next: Promise<Batch | undefined> | undefined;
    const hasPipe = paths.map((path) => Deno.statSync(path)).some(({ isFile, isDirectory }) => !isFile && !isDirectory);

    function checkForEmptyFiles(): void {
      if (options.allow_empty) return;
      if (empty) {
        const subject = paths.length > 1 ? `${paths[0]} and the other files are` : `${paths[0]} is`;
        throw new InputError(
          `${subject} empty: there is no frame at byte 0. If that is as it should be, set allow_empty.`,
        );
      }
      for (const path of paths) {
        if (Deno.statSync(path).isFile && Deno.statSync(path).size === 0) warn(`${path} is empty`);
      }
    }

    return {
      async produce(out): Promise<boolean> {
        next ??= files.next(out.pool);
        // A silent pipe must not keep the run from hearing that it is to stop.
        if (hasPipe && !await settlesWithin(SILENCE_MS, next)) return true;
        const batch = await next;
        next = undefined;
        if (batch) empty &&= batch.count === 0, out.send(batch);
        else checkForEmptyFiles();
        return batch !== undefined;
      },
      async produceInTurn(turns, out): Promise<boolean> {
        shared ??= new SharedAdfFiles(paths, catalogue, (path) => source(path, "byte"));
        const share = await shared.next(turns, out.pool);
        for (const batch of share?.batches ?? []) out.send(batch);
        if (share?.fault) throw share.fault;
        return share !== undefined;
      },
      progress: () => (shared ?? files).fraction,
      close: () => [files, shared].forEach((open) => open?.[Symbol.dispose]()),
    };
  },
});
