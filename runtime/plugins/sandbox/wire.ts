// What crosses a sandbox's socket. A packet is the length of a JSON head, the head, and the bytes that it announces.
// Many bytes go through a file instead, in which each actor has a region: the page cache costs a sixth of a socket.
import { type Batch, type BatchPool, InputError, type Policy } from "../../adf/mod.ts";
import type { Outcome } from "../../sdk/actor.ts";
import type { TypeName } from "../../sdk/manifest.ts";
import type { RunInfo, Transition } from "../../sdk/transition.ts";

/** JSON has no infinities, so watermarks cross as text. */
export type ActorRequest =
  | { call: "start"; name: string; options: Record<string, unknown>; inputs: string[]; policy: Policy; run: RunInfo }
  | { call: "transition"; transition: Transition }
  | { call: "process"; watermark: string }
  | { call: "close"; outcome: Outcome }
  | { call: "rehearse" | "produce" | "flush" };

/** The files of `load` are the plugin's code and then its kernels. `records` are the run's plugin frame types. */
export type Request =
  | { call: "load"; kernels: string[]; records: TypeName[]; batchBytes: number }
  | (ActorRequest & { actor: number });

/** Each batch is followed by a source and a position for each frame. */
export interface Contents {
  batches: { length: number; count: number }[];
  files: number[];
  /** The region of the exchange file that holds them, if they do not follow on the socket. */
  region?: number;
}

/** The frames of `batch` have not been taken in yet: it counts none, and nothing says that they are sound. */
export interface Delivery {
  batch: Batch;
  length: number;
  origins: Float64Array;
}

export interface Cargo {
  deliveries: Delivery[];
  files: Uint8Array<ArrayBuffer>[];
}

/** What the plugin sent is not what the protocol or its manifest allows. */
export class Violation extends InputError {}

const PREFIX_BYTES = 4;
const MOST_HEAD_BYTES = 4 << 20;
const ORIGIN_BYTES = 2 * Float64Array.BYTES_PER_ELEMENT;
/** Smaller pieces are cheaper to copy than to give a system call each. */
const STAGING_BYTES = 1 << 16;
const REGION_BYTES = 8 << 20;

function originsOf(batch: Batch): Uint8Array {
  const origins = new Float64Array(2 * batch.count);
  for (let frame = 0; frame < batch.count; frame++) {
    origins[2 * frame] = batch.source(frame), origins[2 * frame + 1] = batch.position(frame);
  }
  return new Uint8Array(origins.buffer);
}

export class Wire {
  #sending: Promise<void> = Promise.resolve();
  #outgoing = new Uint8Array(STAGING_BYTES);
  #incoming = new Uint8Array(STAGING_BYTES);
  #unread = this.#incoming.subarray(0, 0);
  #exchange: Deno.FsFile;

  constructor(private readonly connection: Deno.Conn, exchange: string) {
    this.#exchange = Deno.openSync(exchange, { read: true, write: true });
  }

  close(): void {
    this.connection.close();
    this.#exchange.close();
  }

  /** The batches and files must stay as they are until it resolves. What `region` held must have been read. */
  send(message: object, batches: Batch[] = [], files: Uint8Array[] = [], region?: number): Promise<void> {
    const cargo = [...batches.flatMap((batch) => [batch.frames, originsOf(batch)]), ...files];
    const deposited = region !== undefined && this.#deposit(cargo, region);
    const contents: Contents = {
      batches: batches.map(({ length, count }) => ({ length, count })),
      files: files.map(({ length }) => length),
      region: deposited ? region : undefined,
    };
    const head = new TextEncoder().encode(JSON.stringify({ ...message, ...contents }));
    const prefix = new Uint8Array(Uint32Array.of(head.length).buffer);
    const pieces = [prefix, head, ...deposited ? [] : cargo];
    return this.#sending = this.#sending.then(() => this.#write(pieces));
  }

  /** Throws `Deno.errors.UnexpectedEof` when the other end has gone. */
  async readHead(): Promise<unknown> {
    const length = new DataView((await this.#fill(new Uint8Array(PREFIX_BYTES))).buffer).getUint32(0, true);
    if (length > MOST_HEAD_BYTES) throw new Violation(`its answer is over the limit of ${MOST_HEAD_BYTES} bytes`);
    return JSON.parse(new TextDecoder().decode(await this.#fill(new Uint8Array(length))));
  }

  async readCargo({ batches, files, region }: Contents, pool: BatchPool, mostBytes = Infinity): Promise<Cargo> {
    const held = batches.map(({ length, count }) => Math.max(length, pool.batchBytes) + ORIGIN_BYTES * count);
    if ([...held, ...files].reduce((a, b) => a + b, 0) > mostBytes) {
      throw new Violation("it gave out more at once than its memory limit");
    }
    const deliveries = batches.map(({ length, count }) => ({
      batch: pool.take(length),
      length,
      origins: new Float64Array(2 * count),
    }));
    const cargo: Cargo = { deliveries, files: files.map((length) => new Uint8Array(length)) };
    const targets = [
      ...deliveries.flatMap((
        { batch, length, origins },
      ) => [batch.bytes.subarray(0, length), new Uint8Array(origins.buffer)]),
      ...cargo.files,
    ];
    if (region !== undefined) this.#withdraw(targets, region);
    else for (const target of targets) await this.#fill(target);
    return cargo;
  }

  /** Returns false if the pieces had better take the socket, as when the disk is full. */
  #deposit(pieces: Uint8Array[], region: number): boolean {
    const bytes = pieces.reduce((sum, { length }) => sum + length, 0);
    if (bytes <= STAGING_BYTES || bytes > REGION_BYTES) return false;
    try {
      this.#exchange.seekSync(region * REGION_BYTES, Deno.SeekMode.Start);
      return pieces.every((piece) => this.#exchange.writeSync(piece) === piece.length);
    } catch {
      return false;
    }
  }

  #withdraw(targets: Uint8Array[], region: number): void {
    this.#exchange.seekSync(region * REGION_BYTES, Deno.SeekMode.Start);
    if (targets.every((target) => (this.#exchange.readSync(target) ?? 0) === target.length)) return;
    throw new Violation("it announced more bytes than it gave");
  }

  async #write(pieces: Uint8Array[]): Promise<void> {
    let staged = 0;
    for (const piece of pieces) {
      if (staged + piece.length > STAGING_BYTES) await this.#writeAll(this.#outgoing.subarray(0, staged)), staged = 0;
      if (piece.length > STAGING_BYTES) await this.#writeAll(piece);
      else this.#outgoing.set(piece, staged), staged += piece.length;
    }
    await this.#writeAll(this.#outgoing.subarray(0, staged));
  }

  async #writeAll(bytes: Uint8Array): Promise<void> {
    for (let done = 0; done < bytes.length;) done += await this.connection.write(bytes.subarray(done));
  }

  async #fill<Bytes extends Uint8Array>(target: Bytes): Promise<Bytes> {
    for (let done = 0; done < target.length;) {
      const wanted = target.length - done;
      if (this.#unread.length > 0) {
        const piece = this.#unread.subarray(0, wanted);
        target.set(piece, done);
        done += piece.length, this.#unread = this.#unread.subarray(piece.length);
      } else if (wanted >= STAGING_BYTES) done += await this.#read(target.subarray(done));
      else this.#unread = this.#incoming.subarray(0, await this.#read(this.#incoming));
    }
    return target;
  }

  async #read(target: Uint8Array): Promise<number> {
    const bytes = await this.connection.read(target);
    if (bytes === null) throw new Deno.errors.UnexpectedEof();
    return bytes;
  }
}
