// A ROOT file with one directory: a header, records end to end, and the lists that find them. Offsets always take 64
// bits, so a file of any size is written the same way. Nothing in it depends on the clock.
import { createHash } from "node:crypto";
import { basename } from "node:path";
import { OutputFile } from "../output_file.ts";
import { RootBuffer } from "./buffer.ts";
import type { RootObject } from "./classes.ts";
import { type Body, bodyOf, type Compression, lengthOf, pieceOf, settingOf } from "./compression.ts";
import { stream } from "./streamer.ts";
import { streamerInfo } from "./streamer_info.ts";

/** Added to the version of a header, or of a key or directory, whose offsets take 64 bits. */
const WIDE_FILE = 1_000_000, WIDE = 1000;
const ROOT_VERSION = 62200, KEY_VERSION = 4, DIRECTORY_VERSION = 5, FREE_VERSION = 1, UUID_VERSION = 1;
/** Where the directory's record starts. */
const BEGIN = 100;
const DIRECTORY_BYTES = 60, FREE_BYTES = 18, UUID_BYTES = 16;
/** 1 January 2000: years from 1995, month and day. */
const DATE = 5 << 26 | 1 << 22 | 1 << 17;
/** ROOT takes the space after a file's end as free, in steps of this. */
const GROWTH_BYTES = 1e9;

export interface Key {
  class: string;
  name: string;
  title: string;
  /** What a basket adds to its key. */
  more?: Uint8Array;
}

function keyAt(seek: number, key: Key, storedBytes: number, plainBytes: number): Uint8Array {
  const isDirectory = seek === BEGIN, rest = new RootBuffer();
  if (isDirectory) rest.put("i32", seek, 0);
  else rest.put("i64", seek, BEGIN);
  rest.strings(key.class, key.name, key.title).append(key.more ?? new Uint8Array());
  const keyBytes = 18 + rest.length, cycle = 1;
  return new RootBuffer().put("i32", keyBytes + storedBytes).put("u16", KEY_VERSION + (isDirectory ? 0 : WIDE))
    .put("u32", plainBytes, DATE).put("u16", keyBytes, cycle).append(rest.bytes).bytes;
}

export const keyBytesOf = (key: Key): number => keyAt(0, key, 0, 0).length;

/** Where a record lies. Its bytes count its key. */
export interface Placed {
  seek: number;
  bytes: number;
  key: Uint8Array;
}

const NOWHERE: Placed = { seek: 0, bytes: 0, key: new Uint8Array() };

export class RootFile {
  #file: OutputFile;
  #own: Key;
  /** Records that have not been written yet: one system call takes many. */
  #pending = new RootBuffer();
  #listed: Uint8Array[] = [];
  /** Its UUID comes from its objects. */
  #identity = createHash("md5");
  #firstHead: Uint8Array;
  #writeFailed = false;

  constructor(path: string, readonly compression: Compression) {
    this.#file = new OutputFile(path);
    this.#own = { class: "TFile", name: basename(path), title: "" };
    this.#firstHead = this.#head(NOWHERE, NOWHERE, NOWHERE, new Uint8Array(UUID_BYTES));
    this.#pending.append(this.#firstHead);
  }

  get length(): number {
    return this.#file.length + this.#pending.length;
  }

  /** A record that the directory does not list. */
  addRecord(head: Key, { parts, plainBytes }: Body): Placed {
    const seek = this.length, key = keyAt(seek, head, lengthOf(parts), plainBytes);
    for (const part of [key, ...parts]) this.#pending.append(part);
    return { seek, bytes: this.length - seek, key };
  }

  addObject(object: RootObject): void {
    this.#listed.push(
      this.#addStreamed({ class: object.class, name: `${object.fName}`, title: `${object.fTitle}` }, object).key,
    );
    this.flush();
  }

  flush(): void {
    this.#writeFailed = true;
    this.#file.write(this.#pending.bytes);
    this.#writeFailed = false;
    this.#pending.length = 0;
  }

  /** One that is not complete can be read all the same, unless the disk is full. Returns the name that it now has. */
  async close(complete: boolean, addLast?: () => void): Promise<string> {
    try {
      if (this.#writeFailed) complete = false;
      else addLast?.(), this.#finish();
    } catch (error) {
      await this.#file.close(false);
      throw error;
    }
    return await this.#file.close(complete);
  }

  #finish(): void {
    const addPlain = ({ bytes }: RootBuffer): Placed => this.addRecord(this.#own, bodyOf(pieceOf(bytes, "none")));
    const info = this.#addStreamed(
      { class: "TList", name: "StreamerInfo", title: "Doubly linked list" },
      streamerInfo(),
    );
    const keys = addPlain(
      this.#listed.reduce((list, key) => list.append(key), new RootBuffer().put("i32", this.#listed.length)),
    );
    const end = this.length + keyBytesOf(this.#own) + FREE_BYTES,
      limit = GROWTH_BYTES * (Math.floor(end / GROWTH_BYTES) + 2);
    const free = addPlain(new RootBuffer().put("u16", WIDE + FREE_VERSION).put("i64", end, limit));
    this.flush();
    this.#file.replaceStart(this.#firstHead, this.#head(info, keys, free, this.#identity.digest()));
  }

  #addStreamed(key: Key, object: RootObject): Placed {
    const body = bodyOf(pieceOf(stream(object, keyBytesOf(key)), this.compression));
    for (const part of body.parts) this.#identity.update(part);
    return this.addRecord(key, body);
  }

  /** The header, then the directory's record. */
  #head(info: Placed, keys: Placed, free: Placed, uuid: Uint8Array): Uint8Array {
    const names = new RootBuffer().strings(this.#own.name, this.#own.title).bytes,
      size = names.length + DIRECTORY_BYTES;
    const key = keyAt(BEGIN, this.#own, size, size), nameBytes = key.length + names.length;
    const freeSegments = 1, offsetBytes = 8, parent = 0;
    const head = new RootBuffer().append(new TextEncoder().encode("root"))
      .put("i32", WIDE_FILE + ROOT_VERSION, BEGIN).put("i64", free.seek + free.bytes, free.seek)
      .put("i32", free.bytes, freeSegments, nameBytes).put("u8", offsetBytes).put("i32", settingOf(this.compression))
      .put("i64", info.seek).put("i32", info.bytes).put("u16", UUID_VERSION).append(uuid);
    return head.append(new Uint8Array(BEGIN - head.length)).append(key).append(names)
      .put("u16", WIDE + DIRECTORY_VERSION).put("u32", DATE, DATE, keys.bytes, nameBytes)
      .put("i64", BEGIN, parent, keys.seek).put("u16", UUID_VERSION).append(uuid).bytes;
  }
}
