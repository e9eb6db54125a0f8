// The run catalogue: one SQLite file, which any number of processes may share.
import { existsSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { InputError } from "../../adf/error.ts";
import type { Fingerprint } from "../fingerprints.ts";
import { readDatabase, type Schema, valueOf, writeDatabase } from "../sqlite.ts";
import type { RunEntry, RunOutcome, RunSetup, RunSummary } from "./entry.ts";
import { inTurn } from "./turn.ts";

const USUAL_NAME = "runs.sqlite";

const SCHEMA: Schema = {
  name: "a run catalogue",
  id: 0x41475255, // AGRU
  version: 1,
  tables: `
    CREATE TABLE runs (
      number INTEGER PRIMARY KEY, state TEXT NOT NULL, started TEXT NOT NULL, ended TEXT, topology TEXT NOT NULL,
      out TEXT NOT NULL, frames INTEGER, setup TEXT NOT NULL, outcome TEXT
    );
    CREATE TABLE files (
      run INTEGER NOT NULL REFERENCES runs, role TEXT NOT NULL, path TEXT NOT NULL, bytes INTEGER NOT NULL,
      whole INTEGER NOT NULL, checksum TEXT NOT NULL, PRIMARY KEY (run, role, path)
    );`,
};
const SUMMARY = "number, state, started, ended, topology, out, frames";

export type Opening = Pick<RunEntry, "topology" | "out" | "files"> & {
  /** Those that the run may record into, `out` among them. */
  folders: string[];
  setup(number: number): RunSetup;
};
export type Closing = Pick<RunEntry, "state" | "frames" | "files"> & { outcome: RunOutcome };

/** The entry of a run of this process. */
export interface OpenEntry {
  number: number;
  close(closing: Closing): void;
  /** Leaves the disk as it was before the entry was made. */
  withdraw(): void;
}

const lastNumber = (database: DatabaseSync): number => valueOf<number>(database, "SELECT max(number) FROM runs") ?? 0;

function lastRunFolder(folders: string[]): number {
  const names = folders.flatMap((folder) =>
    existsSync(folder) && Deno.statSync(folder).isDirectory ? readdirSync(folder) : []
  );
  return names.reduce((last, name) => Math.max(last, Number(/^run_(\d{4,15})$/.exec(name)?.[1] ?? 0)), 0);
}

function addFiles(database: DatabaseSync, run: number, files: Fingerprint[]): void {
  const insert = database.prepare("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)");
  for (const { role, path, bytes, whole, checksum } of files) insert.run(run, role, path, bytes, +whole, checksum);
}

function missingFolders(folder: string): string[] {
  return existsSync(folder) ? [] : [folder, ...missingFolders(dirname(folder))];
}

export class RunCatalogue {
  readonly path: string;

  constructor(path: string) {
    this.path = resolve(path);
  }

  static inFolder(folder: string): RunCatalogue {
    return new RunCatalogue(join(folder, USUAL_NAME));
  }

  /** `path` is the file, or an output folder that has one. */
  static at(path: string): RunCatalogue {
    return existsSync(path) && Deno.statSync(path).isDirectory ? RunCatalogue.inFolder(path) : new RunCatalogue(path);
  }

  /** Gives a run its number, which is above that of every run here and of every run folder in `folders`. */
  open(opening: Opening): OpenEntry {
    const newFolders = missingFolders(dirname(this.path)), isNew = !existsSync(this.path);
    const started = new Date().toISOString(),
      { number, release } = inTurn(this.path, () => this.#insert(opening, started));
    return {
      number,
      close: ({ state, frames, outcome, files }) => {
        using _ = { [Symbol.dispose]: release };
        writeDatabase(this.path, SCHEMA, (database) => {
          const { changes } = database
            .prepare("UPDATE runs SET state = ?, ended = ?, frames = ?, outcome = ? WHERE number = ? AND started = ?")
            .run(state, new Date().toISOString(), frames, JSON.stringify(outcome), number, started);
          if (!changes) throw new InputError(`${this.path} has been replaced since the run began`);
          addFiles(database, number, files);
        });
      },
      withdraw: () => {
        inTurn(this.path, () => {
          release();
          const left = writeDatabase(this.path, SCHEMA, (database) => {
            database.prepare("DELETE FROM files WHERE run = ?").run(number);
            database.prepare("DELETE FROM runs WHERE number = ?").run(number);
            return valueOf(database, "SELECT count(*) FROM runs");
          });
          if (isNew && left === 0) rmSync(this.path);
        });
        try {
          for (const folder of newFolders) rmdirSync(folder);
        } catch { /* Something else has come to use it. */ }
      },
    };
  }

  /** For a run that cannot be entered: the number that it would have had, as far as that can be told. */
  guessNumber(folders: string[]): number {
    let last = 0;
    try {
      last = readDatabase(this.path, SCHEMA, lastNumber);
    } catch { /* The folders are all that there is to go by. */ }
    return 1 + Math.max(last, lastRunFolder(folders));
  }

  list(): RunSummary[] {
    return readDatabase(this.path, SCHEMA, (database) => {
      const runs = database.prepare(`SELECT ${SUMMARY} FROM runs ORDER BY number`).all() as unknown as RunSummary[];
      return runs.map((run) => this.#withTrueState(run));
    });
  }

  /** Without a number, the latest. */
  get(wanted?: number): RunEntry {
    return readDatabase(this.path, SCHEMA, (database) => {
      const last = lastNumber(database), number = wanted ?? last;
      const row = database.prepare(`SELECT ${SUMMARY}, setup, outcome FROM runs WHERE number = ?`).get(number);
      if (!row) throw new InputError(`${this.path} has no run${last ? ` ${number}; its latest is ${last}` : "s"}`);
      const files = database.prepare(
        "SELECT role, path, bytes, whole, checksum FROM files WHERE run = ? ORDER BY rowid",
      );
      return {
        ...this.#withTrueState(row as unknown as RunSummary),
        setup: JSON.parse(row.setup as string),
        outcome: JSON.parse(row.outcome as string),
        files: files.all(number).map((file) => ({ ...file, whole: file.whole === 1 })) as unknown as Fingerprint[],
      };
    });
  }

  #insert(opening: Opening, started: string): { number: number; release(): void } {
    const { topology, out, folders, setup, files } = opening;
    let release = (): void => {};
    try {
      const number = writeDatabase(this.path, SCHEMA, (database) => {
        this.#markKilled(database);
        const number = 1 + Math.max(lastNumber(database), lastRunFolder(folders));
        database.prepare("INSERT INTO runs (number, state, started, topology, out, setup) VALUES (?, ?, ?, ?, ?, ?)")
          .run(number, "running", started, topology, out, JSON.stringify(setup(number)));
        addFiles(database, number, files);
        release = this.#showLife(number);
        return number;
      });
      return { number, release };
    } catch (error) {
      release();
      throw error;
    }
  }

  /** A run holds a lock on this file. The system drops it however the process ends, which a process id cannot show. */
  #signOfLife(number: number): string {
    return `${Deno.realPathSync(this.path)}.running-${number}`;
  }

  #showLife(number: number): () => void {
    const path = this.#signOfLife(number), file = Deno.openSync(path, { write: true, create: true });
    file.tryLockSync(true);
    return () => {
      rmSync(path, { force: true });
      file.close();
    };
  }

  #isAlive(number: number): boolean {
    if (!existsSync(this.#signOfLife(number))) return false;
    using file = Deno.openSync(this.#signOfLife(number));
    return !file.tryLockSync(false);
  }

  /** Call it within a transaction, which keeps the run from ending in between. */
  #withTrueState(run: RunSummary): RunSummary {
    return { ...run, state: run.state === "running" && !this.#isAlive(run.number) ? "killed" : run.state };
  }

  #markKilled(database: DatabaseSync): void {
    const open = database.prepare("SELECT number FROM runs WHERE state = 'running'").all() as { number: number }[];
    for (const { number } of open.filter(({ number }) => !this.#isAlive(number))) {
      database.prepare("UPDATE runs SET state = 'killed' WHERE number = ?").run(number);
      rmSync(this.#signOfLife(number), { force: true });
    }
  }
}
