// Finds a moment for a transition that no coincidence straddles.

/** What a source is about to give. */
export interface Outlook {
  /** Rising, and complete up to `reach`. */
  times: number[];
  /** Infinity if the source has ended or is silent. */
  reach: number;
}

export const reachOf = (outlooks: Outlook[]): number =>
  outlooks.reduce((least, { reach }) => Math.min(least, reach), Infinity);

/**
 * The first time that lies more than `gap` after every earlier frame, or undefined if there is none within reach.
 * No frame that has gone on is later than `sent`.
 */
export function findGap(outlooks: Outlook[], sent: number, gap: number): number | undefined {
  const reach = reachOf(outlooks), times = Float64Array.from(outlooks.flatMap(({ times }) => times)).sort();
  let last = sent;
  for (const time of times) {
    if (time > reach || time - last > gap) break;
    last = Math.max(last, time);
  }
  return reach - last > gap ? last + gap + 1 : undefined;
}
