// SQLite files of ours. No connection outlives its transaction, so nothing keeps a file locked.
import { existsSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { InputError } from "../adf/error.ts";

export interface Schema {
  /** For messages, as in "is not a run catalogue". */
  name: string;
  /** SQLite's `application_id`. */
  id: number;
  /** SQLite's `user_version`. */
  version: number;
  /** The statements that fill a new file. */
  tables: string;
}

const PATIENCE_MS = 5000;

export type Work<Result> = (database: DatabaseSync) => Result;

/** The first column of the first row; undefined if there is none, or it is null. */
export const valueOf = <Value>(database: DatabaseSync, query: string, ...values: (string | number)[]) =>
  (Object.values(database.prepare(query).get(...values) ?? {})[0] ?? undefined) as Value | undefined;

function prepare(database: DatabaseSync, path: string, { name, id, version, tables }: Schema, writes: boolean): void {
  const foundId = valueOf(database, "PRAGMA application_id"), found = valueOf<number>(database, "PRAGMA user_version")!;
  if (writes && foundId === 0 && valueOf(database, "SELECT count(*) FROM sqlite_schema") === 0) {
    database.exec(`${tables} PRAGMA application_id = ${id}; PRAGMA user_version = ${version};`);
  } else if (foundId !== id) throw new InputError(`${path} is not ${name}`);
  else if (found > version) {
    throw new InputError(`${path} has format ${found}, but this agaflow knows only up to ${version}. Use a newer one.`);
  }
}

function transact<Result>(path: string, schema: Schema, writes: boolean, work: Work<Result>): Result {
  let database: DatabaseSync | undefined;
  try {
    // A reader that may write rolls back what a killed writer has left.
    const readOnly = Deno.permissions.querySync({ name: "write", path }).state !== "granted";
    database = new DatabaseSync(path, { readOnly, timeout: PATIENCE_MS });
    database.exec(writes ? "BEGIN IMMEDIATE" : "BEGIN");
    prepare(database, path, schema, writes);
    const result = work(database);
    database.exec("COMMIT");
    return result;
  } catch (error) {
    if ((error as { code?: string }).code !== "ERR_SQLITE_ERROR") throw error;
    throw new InputError(`${path} cannot be used as ${schema.name}: ${(error as Error).message}`);
  } finally {
    database?.close();
  }
}

export function readDatabase<Result>(path: string, schema: Schema, work: Work<Result>): Result {
  if (!existsSync(path)) throw new InputError(`${path} does not exist`);
  return transact(path, schema, false, work);
}

/** All or nothing. The file is made if it is missing. */
export const writeDatabase = <Result>(path: string, schema: Schema, work: Work<Result>): Result =>
  transact(path, schema, true, work);
