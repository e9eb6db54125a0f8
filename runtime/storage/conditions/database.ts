// The conditions database: one SQLite file that only ever grows, so a revision stands for the same files for good.
import { existsSync } from "node:fs";
import type { DatabaseSync } from "node:sqlite";
import { SIMULATED } from "../../../kernels/calibration/folder.ts";
import { InputError } from "../../adf/error.ts";
import { suggest } from "../../sdk/setting.ts";
import { sha256 } from "../fingerprints.ts";
import { isFile } from "../folders.ts";
import { readDatabase, type Schema, valueOf, writeDatabase } from "../sqlite.ts";
import type { StoredFile, Validity } from "./validity.ts";

const unchangeable = (table: string): string =>
  ["UPDATE", "DELETE"].map((change) =>
    `CREATE TRIGGER no_${change}_of_${table} BEFORE ${change} ON ${table}
     BEGIN SELECT RAISE(ABORT, 'conditions are never changed: store newer ones'); END;`
  ).join("");

const SCHEMA: Schema = {
  name: "a conditions database",
  id: 0x4147434f, // AGCO
  version: 1,
  tables: `
    CREATE TABLE revisions (
      revision INTEGER PRIMARY KEY, tag TEXT NOT NULL, first_run INTEGER, last_run INTEGER, from_tick INTEGER,
      until_tick INTEGER, stored TEXT NOT NULL, note TEXT NOT NULL, digest TEXT NOT NULL
    );
    CREATE TABLE contents (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL);
    CREATE TABLE files (
      crystal INTEGER NOT NULL, revision INTEGER NOT NULL REFERENCES revisions, name TEXT NOT NULL,
      sha256 TEXT NOT NULL REFERENCES contents, PRIMARY KEY (crystal, revision, name)
    );
    ${["revisions", "contents", "files"].map(unchangeable).join("")}`,
};
const VALIDITY = `first_run AS firstRun, last_run AS lastRun, from_tick AS "from", until_tick AS until`;

export interface NewFile {
  crystal: number;
  name: string;
  content: Uint8Array;
}

export interface Revision extends Validity {
  revision: number;
  tag: string;
  /** ISO 8601, in UTC. */
  stored: string;
  note: string;
  /** Of this revision and all before it. */
  digest: string;
}

export interface Selection {
  tag?: string;
  crystal?: number;
  /** Leaves out what was stored later. */
  revision?: number;
}

const latest = (database: DatabaseSync): number =>
  valueOf<number>(database, "SELECT max(revision) FROM revisions") ?? 0;
const digestAt = (database: DatabaseSync, revision: number): string | undefined =>
  valueOf(database, "SELECT digest FROM revisions WHERE revision = ?", revision);

export const LARGEST_FILE_MB = 16;
export const isCalibrationFile = (name: string): boolean => /\.(conf|cal)$/i.test(name);

export function checkTag(tag: string): void {
  if (!/^[\w.-]+$/.test(tag)) throw new InputError(`the tag "${tag}" may hold only letters, digits, ".", "-" and "_"`);
}

export class Conditions {
  constructor(readonly path: string) {}

  /** Whether a `calibration` option names a database rather than a folder. */
  static isAt(path: string): boolean {
    return path !== SIMULATED && isFile(path);
  }

  /** Stores files as one revision, and returns its number. */
  store(files: NewFile[], { tag, note, ...validity }: Pick<Revision, "tag" | "note" | keyof Validity>): number {
    const limits = [validity.firstRun, validity.lastRun, validity.from, validity.until];
    const rows = files.map(({ crystal, name, content }) => [crystal, name, sha256(content)] as const);
    return writeDatabase(this.path, SCHEMA, (database) => {
      const revision = latest(database) + 1;
      const digest = sha256(JSON.stringify([digestAt(database, revision - 1), tag, limits, rows]));
      database.prepare("INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")
        .run(revision, tag, ...limits, new Date().toISOString(), note, digest);
      const addContent = database.prepare("INSERT OR IGNORE INTO contents VALUES (?, ?)");
      const addFile = database.prepare("INSERT INTO files (revision, crystal, name, sha256) VALUES (?, ?, ?, ?)");
      rows.forEach((row, index) => {
        addContent.run(row[2], files[index].content);
        addFile.run(revision, ...row);
      });
      return revision;
    });
  }

  /** Fixes the revision, by default at the latest, and checks that the tag has files by then. */
  pin(tag: string, wanted?: number): Pick<Revision, "revision" | "digest"> {
    return readDatabase(this.path, SCHEMA, (database) => {
      const revision = wanted ?? latest(database), digest = digestAt(database, revision);
      if (!digest) throw new InputError(`${this.path} has no revision ${revision}; its latest is ${latest(database)}`);
      const tags = database.prepare("SELECT DISTINCT tag FROM revisions WHERE revision <= ?").all(revision)
        .map(({ tag }) => tag as string);
      if (!tags.includes(tag)) throw new InputError(`${this.path} has no tag "${tag}". ${suggest(tag, tags)}`);
      return { revision, digest };
    });
  }

  /** Says why this is not the database that a run once pinned, if it is not. */
  changeSince({ revision, digest }: Pick<Revision, "revision" | "digest">): string | undefined {
    if (!existsSync(this.path)) return `${this.path} is missing`;
    if (readDatabase(this.path, SCHEMA, (database) => digestAt(database, revision)) === digest) return;
    return `${this.path} has changed: it does not hold the revision ${revision} that the run used`;
  }

  revisions(): Revision[] {
    const query = `SELECT revision, tag, ${VALIDITY}, stored, note, digest FROM revisions ORDER BY revision`;
    return readDatabase(this.path, SCHEMA, (database) => database.prepare(query).all() as unknown as Revision[]);
  }

  /** The oldest comes first. */
  files({ tag, crystal, revision }: Selection = {}): StoredFile[] {
    const tests = Object.entries({ "tag = ?": tag, "crystal = ?": crystal, "revision <= ?": revision })
      .filter(([, value]) => value !== undefined);
    const query = `SELECT revision, tag, ${VALIDITY}, crystal, name, sha256 FROM files JOIN revisions USING (revision)
      WHERE ${["true", ...tests.map(([test]) => test)].join(" AND ")} ORDER BY revision, crystal, name`;
    const values = tests.map(([, value]) => value!);
    return readDatabase(
      this.path,
      SCHEMA,
      (database) => database.prepare(query).all(...values) as unknown as StoredFile[],
    );
  }

  content({ sha256: wanted, name, revision }: StoredFile): Uint8Array {
    const query = "SELECT content FROM contents WHERE sha256 = ?";
    const content = readDatabase(this.path, SCHEMA, (database) => valueOf<Uint8Array>(database, query, wanted));
    if (content && sha256(content) === wanted) return content;
    throw new InputError(`${this.path} is damaged: ${name} of revision ${revision} does not match its checksum`);
  }
}
