// The arguments of recvmmsg and sendmmsg on 64-bit Linux. Datagrams of one length can share a message, and then pass the
// network stack together; on the wire they are apart.
import { viewOf } from "../../adf/mod.ts";
import type { Datagram } from "./datagram.ts";
import { MOST_AT_ONCE } from "./udp_socket.ts";

export const SOL_UDP = 17, UDP_GRO = 104;
/** Of struct sockaddr_in6, the larger of the two. */
export const NAME_BYTES = 28;
const UDP_SEGMENT = 103, MOST_JOINED_BYTES = 65_507;

// struct mmsghdr
const NAME = 0, NAME_LENGTH = 8, VECTORS = 16, VECTOR_COUNT = 24, CONTROL = 32, CONTROL_LENGTH = 40;
const RECEIVED = 56, MESSAGE_BYTES = 64;
// struct iovec
const BASE = 0, LENGTH = 8, VECTOR_BYTES = 16;
// struct cmsghdr, and the length of the joined datagrams
const LEVEL = 8, TYPE = 12, EACH = 16, CONTROL_BYTES = 24;
/** Room for any message. A power of two would have them all compete for the same cache lines. */
const ROOM_BYTES = 0x10000 + 0x2040;

const pointerTo = ({ buffer }: ArrayBufferView): bigint =>
  Deno.UnsafePointer.value(Deno.UnsafePointer.of(buffer as ArrayBuffer));
const pointersInto = (table: ArrayBufferView, step: number): bigint[] =>
  Array.from({ length: MOST_AT_ONCE }, (_, index) => pointerTo(table) + BigInt(index * step));

class Messages {
  readonly bytes: Uint8Array<ArrayBuffer> = new Uint8Array(MOST_AT_ONCE * MESSAGE_BYTES);
  readonly names: Uint8Array<ArrayBuffer> = new Uint8Array(MOST_AT_ONCE * NAME_BYTES);
  protected data: DataView = viewOf(this.bytes);
  protected controls: DataView = viewOf(new Uint8Array(MOST_AT_ONCE * CONTROL_BYTES));
  #vectors = viewOf(new Uint8Array(MOST_AT_ONCE * VECTOR_BYTES));
  #vectorPointers = pointersInto(this.#vectors, VECTOR_BYTES);

  /** With a `nameStep` of 0, all messages have the first name. */
  constructor(nameStep: number) {
    const { data } = this, controls = pointersInto(this.controls, CONTROL_BYTES);
    pointersInto(this.names, nameStep).forEach((name, index) => {
      const at = index * MESSAGE_BYTES;
      data.setBigUint64(at + NAME, name, true), data.setUint32(at + NAME_LENGTH, NAME_BYTES, true);
      data.setBigUint64(at + CONTROL, controls[index], true);
    });
  }

  protected setVector(vector: number, pointer: bigint, length: number): void {
    this.#vectors.setBigUint64(vector * VECTOR_BYTES + BASE, pointer, true);
    this.#vectors.setUint32(vector * VECTOR_BYTES + LENGTH, length, true);
  }

  protected setMessage(index: number, firstVector: number, vectors: number, hasControl: boolean): void {
    const { data } = this, at = index * MESSAGE_BYTES;
    data.setBigUint64(at + VECTORS, this.#vectorPointers[firstVector], true);
    data.setUint32(at + VECTOR_COUNT, vectors, true);
    data.setUint32(at + CONTROL_LENGTH, hasControl ? CONTROL_BYTES : 0, true);
  }
}

export class Outgoing extends Messages {
  /** Not every interface can cut a message into its datagrams. */
  joins = true;

  constructor() {
    super(0);
    for (let at = 0; at < this.controls.byteLength; at += CONTROL_BYTES) {
      this.controls.setUint32(at, EACH + Uint16Array.BYTES_PER_ELEMENT, true);
      this.controls.setInt32(at + LEVEL, SOL_UDP, true), this.controls.setInt32(at + TYPE, UDP_SEGMENT, true);
    }
  }

  /** Takes datagrams from `first` on, and returns how many messages it has made of them. */
  arrange(datagrams: Datagram[], first: number): number {
    const vectors = Math.min(MOST_AT_ONCE, datagrams.length - first);
    let count = 0;
    for (let start = 0, end = 0; start < vectors; start = end, count++) {
      const { length } = datagrams[first + start], most = this.joins ? Math.floor(MOST_JOINED_BYTES / length) : 1;
      for (; end < vectors && end - start < most && datagrams[first + end].length === length; end++) {
        const datagram = datagrams[first + end];
        this.setVector(end, datagram.pointer ??= pointerTo(datagram.bytes), length);
      }
      this.setMessage(count, start, end - start, end - start > 1);
      this.controls.setUint16(count * CONTROL_BYTES + EACH, length, true);
    }
    return count;
  }

  datagramsIn(index: number): number {
    return this.data.getUint32(index * MESSAGE_BYTES + VECTOR_COUNT, true);
  }
}

export class Incoming extends Messages {
  /** The message that the last datagram was taken from. */
  source = 0;
  #room = new Uint8Array(MOST_AT_ONCE * ROOM_BYTES);
  #count = 0;
  #index = 0;
  #taken = 0;

  constructor() {
    super(NAME_BYTES);
    pointersInto(this.#room, ROOM_BYTES).forEach((pointer, index) => {
      this.setVector(index, pointer, ROOM_BYTES), this.setMessage(index, index, 1, true);
    });
  }

  get isEmpty(): boolean {
    return this.#index === this.#count;
  }

  /** `receive` calls recvmmsg. */
  refill(receive: () => number): void {
    for (let index = 0; index < this.#count; index++) this.setMessage(index, index, 1, true);
    this.#count = Math.max(0, receive()), this.#index = 0;
  }

  take(into: Datagram): void {
    const { data } = this, index = this.source = this.#index, at = index * MESSAGE_BYTES;
    const length = data.getUint32(at + RECEIVED, true), isJoined = data.getUint32(at + CONTROL_LENGTH, true) > 0;
    const each = isJoined ? this.controls.getInt32(index * CONTROL_BYTES + EACH, true) : length;
    const start = index * ROOM_BYTES + this.#taken, size = Math.min(each, length - this.#taken);
    into.copy(this.#room.subarray(start, start + size));
    if ((this.#taken += size) === length) this.#index++, this.#taken = 0;
  }
}
