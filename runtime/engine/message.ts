import type { Batch } from "../adf/mod.ts";
import type { Transition } from "../sdk/transition.ts";
import type { NodeAccounts } from "./venue.ts";

/** What a channel carries. It holds a batch, a transition, or neither; the clocks count once that has been taken in. */
export interface Message {
  /** Set where batches are dealt to replicas, so that their order can be restored. */
  sequence: number;
  /** False if more follows under the same sequence number. */
  last: boolean;
  /**
   * No later frame on this channel is earlier than this, provided that its source is in order. A transition's is also
   * its place in the stream: all earlier frames have come before it.
   */
  watermark: number;
  /**
   * How far the sources had read. Unlike the watermark it does not lag behind an actor that holds frames, and a merge
   * that holds back only the inputs that are ahead by this clock cannot deadlock: see docs/architecture.md.
   */
  progress: number;
  batch?: Batch;
  /** The batch is a copy of the stream's first frames for `Hooks.prime`, and not data. */
  primer?: boolean;
  /** The batch came to a merge after its time had passed. */
  late?: boolean;
  transition?: Transition;
  /** From a replaceable stage, with the last of a sequence number: all that it has counted. Absent if it holds more. */
  accounts?: NodeAccounts;
}

export type Clocks = Pick<Message, "watermark" | "progress">;

export const START: Clocks = { watermark: -Infinity, progress: -Infinity };

export const messageAt = ({ watermark, progress }: Clocks, more: Partial<Message> = {}): Message => ({
  sequence: 0,
  last: true,
  watermark,
  progress,
  ...more,
});

/** Ends a stream that is good up to `watermark`, and no further. */
export function cutShortAt(watermark: number, sequence = 0): Message {
  const timestamp = Number.isFinite(watermark) ? watermark : 0;
  return messageAt({ watermark, progress: Infinity }, {
    sequence,
    transition: { kind: "endRun", timestamp, whole: false },
  });
}

export const isEnd = (message: Message): boolean => message.transition?.kind === "endRun";
export const isCutShort = (message: Message): boolean => isEnd(message) && !message.transition!.whole;

/** Messages that carry `batches` and then `final`. Only the last moves the clocks on from `before`. */
export function carrying(batches: Batch[], before: Clocks, final: Message): Message[] {
  const early = final.transition ? batches : batches.slice(0, -1);
  return [
    ...early.map((batch) => messageAt(before, { sequence: final.sequence, last: false, batch })),
    { ...final, batch: batches[early.length] },
  ];
}

export const latestOf = (batches: Batch[], atLeast: number): number =>
  batches.reduce((latest, batch) => Math.max(latest, batch.latest()), atLeast);

/** Removes from `batches`, and returns, all that comes before the first frame whose timestamp `isBeyond`. */
export function takeUntil(batches: Batch[], isBeyond: (timestamp: number) => boolean): Batch[] {
  const whole = batches.findIndex((batch) => isBeyond(batch.latest()));
  if (whole < 0) return batches.splice(0);
  const taken = batches.splice(0, whole), [batch] = batches;
  let frame = 0;
  while (frame < batch.count && !(batch.isTimed(frame) && isBeyond(batch.timestamp(frame)))) frame++;
  if (frame > 0) taken.push(batch.slice(0, frame)), batches[0] = batch.slice(frame, batch.count);
  return taken;
}
