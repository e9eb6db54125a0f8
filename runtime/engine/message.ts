import type { Batch } from "../adf/mod.ts";

/** `whole` is false when a failure or an interruption has cut the stream short. */
export type Transition = { kind: "beginRun"; timestamp: number } | {
  kind: "endRun";
  timestamp: number;
  whole: boolean;
};

/** What a channel carries. It holds a batch, a transition, or neither; the clocks count once that has been taken in. */
export interface Message {
  /** Set where batches are dealt to replicas, so that their order can be restored. */
  sequence: number;
  /** False if more follows under the same sequence number. */
  last: boolean;
  /** No later frame on this channel is earlier than this, provided that its source is in order. */
  watermark: number;
  /**
   * How far the sources had read. Unlike the watermark it does not lag behind an actor that holds frames, and a merge
   * that holds back only the inputs that are ahead by this clock cannot deadlock: see docs/architecture.md.
   */
  progress: number;
  batch?: Batch;
  /** The batch is a copy of the stream's first frames for `Hooks.prime`, and not data. */
  primer?: boolean;
  transition?: Transition;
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

export const beginRun = (): Message => messageAt(START, { transition: { kind: "beginRun", timestamp: 0 } });

/** `timestamp` is the time up to which the stream is good. */
export function endRun(timestamp: number, whole: boolean, sequence = 0): Message {
  return messageAt({ watermark: timestamp, progress: Infinity }, {
    sequence,
    transition: { kind: "endRun", timestamp, whole },
  });
}

export const isEnd = (message: Message): boolean => message.transition?.kind === "endRun";
export const isCutShort = ({ transition }: Message): boolean => transition?.kind === "endRun" && !transition.whole;

/** Messages that carry `batches` and then `final`. Only the last moves the clocks on from `before`. */
export function carrying(batches: Batch[], before: Clocks, final: Message): Message[] {
  const early = final.transition ? batches : batches.slice(0, -1);
  return [
    ...early.map((batch) => messageAt(before, { sequence: final.sequence, last: false, batch })),
    { ...final, batch: batches[early.length] },
  ];
}
