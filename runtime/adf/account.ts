/**
 * What became of an actor's frames: in = passed + consumed + rejected, and out = passed + created.
 * Only frames that are not inside another count.
 */
export interface Account {
  in: number;
  passed: number;
  consumed: number;
  /** By reason. */
  rejected: Record<string, number>;
  created: number;
  out: number;
  /** Frames rejected from inside an event, by reason. */
  trimmed: Record<string, number>;
  /** Frames, at any depth, that fired the trigger. */
  matched: number;
  /** What an actor at the edge of the run has met beside its frames, such as stray packets. It did no harm. */
  counted?: Record<string, number>;
  /** What such an actor could not get or deliver. Anything here makes the run incomplete. */
  lost?: Record<string, number>;
}

const reasons = (): Record<string, number> => Object.create(null);

export const emptyAccount = (): Account => ({
  in: 0,
  passed: 0,
  consumed: 0,
  rejected: reasons(),
  created: 0,
  out: 0,
  trimmed: reasons(),
  matched: 0,
});

export function tally(counts: Record<string, number>, reason: string, frames = 1): void {
  if (frames > 0) counts[reason] = (counts[reason] ?? 0) + frames;
}

export const total = (counts: Record<string, number>): number => Object.values(counts).reduce((a, b) => a + b, 0);

/** Frames that came in and have not yet been passed, consumed or rejected. */
export const unaccounted = (account: Account): number =>
  account.in - account.passed - account.consumed - total(account.rejected);

export function sumAccounts(accounts: Account[]): Account {
  const sum = emptyAccount();
  for (const account of accounts) {
    for (const key of ["in", "passed", "consumed", "created", "out", "matched"] as const) sum[key] += account[key];
    for (const key of ["rejected", "trimmed"] as const) {
      for (const [reason, frames] of Object.entries(account[key])) tally(sum[key], reason, frames);
    }
    for (const key of ["counted", "lost"] as const) {
      for (const [what, count] of Object.entries(account[key] ?? {})) tally(sum[key] ??= reasons(), what, count);
    }
  }
  return sum;
}
