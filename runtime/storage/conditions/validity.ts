// Intervals of validity, and which of the stored files hold at a given moment.

/** A limit that is null is open. */
export interface Validity {
  /** Both included. */
  firstRun: number | null;
  lastRun: number | null;
  /** In ticks; `until` is the first that is not included. */
  from: number | null;
  until: number | null;
}

export interface StoredFile extends Validity {
  /** The storing that brought it. A later one shadows it where both are valid. */
  revision: number;
  tag: string;
  crystal: number;
  name: string;
  sha256: string;
}

export const dependsOnRun = ({ firstRun, lastRun }: Validity): boolean => firstRun !== null || lastRun !== null;

export const holdsInRun = ({ firstRun, lastRun }: Validity, run: number): boolean =>
  (firstRun ?? run) <= run && run <= (lastRun ?? run);

export const holdsAt = ({ from, until }: Validity, timestamp: number): boolean =>
  (from ?? -Infinity) <= timestamp && timestamp < (until ?? Infinity);

export const dependsOnTime = ({ from, until }: Validity): boolean => from !== null || until !== null;

/** The timestamps at which some file starts or ceases to hold, in order. */
export const boundariesOf = (files: Validity[]): number[] =>
  [...new Set(files.flatMap(({ from, until }) => [from ?? [], until ?? []].flat()))].sort((a, b) => a - b);

/** The newest file of each name. `files` are of one crystal and tag, the oldest first. */
export const unshadowed = (files: StoredFile[]): Map<string, StoredFile> =>
  new Map(files.map((file) => [file.name, file]));
