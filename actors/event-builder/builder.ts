import {
  Batch,
  eventData,
  eventPsa,
  findNested,
  Frame,
  FrameError,
  idAt,
  MAX_FRAME_BYTES,
  type Output,
  psa,
} from "agaflow";

export interface Rules {
  windowTicks: number;
  minFold: number;
  maxFold: number;
  /** Frames of one type count as one in the fold. */
  countsTypes: boolean;
  wraps: boolean;
  /** Each with the reason that an event without it is rejected for. */
  mandatory: { id: number; reason: string }[];
  type?: number;
}

const seenIds: number[] = [];

function typesAmong(batch: Batch, first: number, end: number): number {
  let count = 0;
  for (let frame = first; frame < end; frame++) {
    if (!batch.isTimed(frame)) continue;
    const id = seenIds[count] = idAt(batch.data, batch.offset(frame));
    if (seenIds.indexOf(id) === count) count++;
  }
  return count;
}

/** Groups a stream that is in time order. Events are built straight from the batch; only the last is carried over. */
export class Builder {
  #carried = new Batch(new ArrayBuffer(1 << 16));
  /** The last timestamp that the open event takes. */
  #deadline = -Infinity;
  #view = new Frame();
  #type = { id: 0 };

  constructor(private readonly rules: Rules) {}

  add(batch: Batch, out: Output): void {
    let first = 0;
    if (this.#carried.count > 0) {
      first = this.#endOfEvent(batch, 0);
      this.#carry(batch, 0, first);
      if (first < batch.count) this.flush(out);
    }
    while (first < batch.count) {
      if (!batch.isTimed(first)) {
        this.#pass(batch, first++, out);
        continue;
      }
      this.#deadline = batch.timestamp(first) + this.rules.windowTicks;
      const end = this.#endOfEvent(batch, first + 1);
      if (end < batch.count) this.#build(batch, first, end, out);
      else this.#carry(batch, first, end);
      first = end;
    }
  }

  /** Returns the earliest timestamp that a later event can have. */
  advance(watermark: number, out: Output): number {
    if (watermark > this.#deadline) this.flush(out);
    return this.#carried.count > 0 ? this.#carried.timestamp(0) : watermark;
  }

  flush(out: Output): void {
    if (this.#carried.count > 0) this.#build(this.#carried, 0, this.#carried.count, out);
    this.#carried.truncate(0);
  }

  #endOfEvent(batch: Batch, from: number): number {
    let end = from;
    while (end < batch.count && (!batch.isTimed(end) || batch.timestamp(end) <= this.#deadline)) end++;
    return end;
  }

  #carry(batch: Batch, first: number, end: number): void {
    const start = batch.start(first), needed = this.#carried.length + batch.start(end) - start;
    if (needed > MAX_FRAME_BYTES) {
      this.#carried.truncate(0);
      throw new FrameError(`the frames in one window pass the limit of ${MAX_FRAME_BYTES} bytes for an event`, start);
    }
    if (needed > this.#carried.bytes.length) this.#carried = this.#carried.copy(new ArrayBuffer(2 * needed));
    this.#carried.extend(batch, first, end);
  }

  #build(batch: Batch, first: number, end: number, out: Output): void {
    const { minFold, maxFold, countsTypes, wraps } = this.rules;
    let timed = 0, onlyPsa = true;
    for (let frame = first; frame < end; frame++) {
      if (batch.isTimed(frame)) timed++, onlyPsa &&= idAt(batch.data, batch.offset(frame)) === psa.id;
    }
    const fold = countsTypes ? typesAmong(batch, first, end) : timed;
    const outside = fold < minFold ? "fold below min_fold" : fold > maxFold ? "fold above max_fold" : undefined;
    const reason = outside ?? this.#lack(batch, first, end);
    if (reason) { for (let frame = 0; frame < timed; frame++) out.reject(reason); }
    else if (!wraps) {
      for (let frame = first; frame < end; frame++) if (batch.isTimed(frame)) this.#pass(batch, frame, out);
    } else {
      this.#type.id = this.rules.type ?? (onlyPsa ? eventPsa.id : eventData.id);
      out.from(batch.source(first), batch.position(first));
      out.open(this.#type, batch.view(first, this.#view));
      for (let frame = first; frame < end; frame++) if (batch.isTimed(frame)) out.keep(batch.view(frame, this.#view));
      out.close();
    }
    for (let frame = first; frame < end && timed < end - first; frame++) {
      if (!batch.isTimed(frame)) this.#pass(batch, frame, out);
    }
  }

  /** The reason to reject these frames, if they lack a mandatory type. */
  #lack(batch: Batch, first: number, end: number): string | undefined {
    for (const { id, reason } of this.rules.mandatory) {
      let frame = first;
      while (frame < end && findNested(batch.data, batch.offset(frame), id) < 0) frame++;
      if (frame === end) return reason;
    }
  }

  #pass(batch: Batch, frame: number, out: Output): void {
    out.from(batch.source(frame), batch.position(frame));
    out.keep(batch.view(frame, this.#view));
  }
}
