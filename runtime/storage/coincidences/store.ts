// The file in which the coincidences actor keeps its events, column by column. docs/coincidences.md has the layout.
import { crc32 } from "node:zlib";
import type { Block, StoredQuantity } from "../../../kernels/coincidences/block.ts";
import { bytesOf, InputError, viewOf } from "../../adf/mod.ts";
import type { Axis } from "../../sdk/spectrum.ts";
import { closeAfter, OutputFile } from "../output_file.ts";
import { FileWindow } from "../run/file_window.ts";
import { readExactly } from "../seekable_file.ts";

const MAGIC = "AGACOINC";
const FORMAT = 1;
/** The length of a record's JSON, and its CRC-32. */
const PREFIX_BYTES = 8;
const MOST_JSON_BYTES = 1 << 20;

export interface StoreHead {
  energy: Axis;
  quantities: StoredQuantity[];
  /** The event builder's in ns, if it is known. */
  window?: number;
}

type Extent = [bytes: number, crc: number];

/** The arrays follow it: the starts, then for each of the head's quantities its values, and any events and frames. */
interface BlockRecord {
  starts: Extent;
  columns: { arrays: Extent[]; type?: number; parts?: number }[];
}

interface EndRecord {
  complete: boolean;
}

const extentOf = (array: ArrayBufferView): Extent => [array.byteLength, crc32(bytesOf(array))];

export class StoreWriter {
  #file: OutputFile;

  constructor(path: string, private readonly head: StoreHead) {
    this.#file = new OutputFile(path);
    this.#file.write(new TextEncoder().encode(MAGIC));
    this.#writeRecord({ format: FORMAT, ...head });
  }

  add({ starts, gammas, loose }: Block): void {
    const arrays: ArrayBufferView[] = [starts];
    const columns = this.head.quantities.map(({ name }) => {
      const other = loose.get(name), own = other ? [other.values, other.events, other.frames] : [gammas.get(name)!];
      arrays.push(...own);
      return { arrays: own.map(extentOf), type: other?.type, parts: other?.parts };
    });
    this.#writeRecord({ starts: extentOf(starts), columns } satisfies BlockRecord);
    for (const array of arrays) this.#file.write(bytesOf(array));
  }

  close(complete: boolean): Promise<void> {
    return closeAfter(this.#file, complete, () => this.#writeRecord({ complete } satisfies EndRecord));
  }

  #writeRecord(record: object): void {
    const json = new TextEncoder().encode(JSON.stringify(record));
    this.#file.write(bytesOf(Uint32Array.from(extentOf(json))));
    this.#file.write(json);
  }
}

export class StoreReader implements Disposable {
  readonly head: StoreHead;
  /** Whether the run that wrote it was complete. It is known when every block has been read. */
  complete = false;
  #window: FileWindow;
  #size: number;
  #position = MAGIC.length;
  /** Reused from block to block. */
  #buffers = new Map<string, ArrayBuffer>();

  constructor(readonly path: string) {
    if (!Deno.statSync(path).isFile) throw new InputError(`${path} is not a file that the coincidences actor stored`);
    this.#window = FileWindow.open(path)!;
    this.#size = this.#window.size;
    try {
      this.head = this.#readHead();
    } catch (error) {
      this[Symbol.dispose]();
      throw error;
    }
  }

  /** Reads only the named quantities, of the blocks that are wanted. Each is valid until the next is asked for. */
  *blocks(names: string[], isWanted = (): boolean => true): Generator<Block> {
    for (;;) {
      const record = this.#readRecord<BlockRecord | EndRecord>();
      if ("complete" in record) {
        if (this.#position < this.#size) this.#refuse("has more after its end; give stores as separate files");
        return void (this.complete = record.complete);
      }
      if (!isWanted()) {
        this.#skip([record.starts, ...record.columns.flatMap(({ arrays }) => arrays)]);
        continue;
      }
      const starts = this.#readArray(Uint32Array, "", record.starts);
      const block: Block = { starts, gammas: new Map(), loose: new Map() };
      this.head.quantities.forEach(({ name, ofGammas }, index) => {
        const { arrays, type = 0, parts = 0 } = record.columns[index];
        if (!names.includes(name)) this.#skip(arrays);
        else if (ofGammas) block.gammas.set(name, this.#readArray(Float32Array, name, arrays[0]));
        else {
          const values = this.#readArray(Float64Array, name, arrays[0]);
          const [events, frames] = [1, 2].map((at) => this.#readArray(Uint32Array, `${name} ${at}`, arrays[at]));
          block.loose.set(name, { values, events, frames, type, parts });
        }
      });
      yield block;
    }
  }

  [Symbol.dispose](): void {
    this.#window[Symbol.dispose]();
  }

  #readHead(): StoreHead {
    if (new TextDecoder().decode(this.#window.read(0, MAGIC.length)) !== MAGIC) {
      this.#refuse("is not a file that the coincidences actor stored; run ADF files through that actor first");
    }
    const { format, energy, quantities, window } = this.#readRecord<StoreHead & { format: number }>();
    if (format !== FORMAT) this.#refuse(`has format ${format}, and this release reads ${FORMAT}`);
    return { energy, quantities, window };
  }

  #refuse(fault: string): never {
    throw new InputError(`${this.path} ${fault}`);
  }

  #skip(arrays: Extent[]): void {
    for (const [bytes] of arrays) this.#position += bytes;
  }

  #expect(bytes: number): void {
    if (this.#position + bytes > this.#size) this.#refuse(`is cut short at byte ${this.#size}`);
  }

  #verify(bytes: Uint8Array, crc: number): void {
    if (crc32(bytes) !== crc) this.#refuse(`is damaged within ${bytes.length} bytes of byte ${this.#position}`);
    this.#position += bytes.length;
  }

  #readRecord<Record>(): Record {
    this.#expect(PREFIX_BYTES);
    const prefix = viewOf(this.#window.read(this.#position, PREFIX_BYTES));
    const length = prefix.getUint32(0, true), crc = prefix.getUint32(4, true);
    if (length === 0 || length > MOST_JSON_BYTES) this.#refuse(`is damaged at byte ${this.#position}`);
    this.#position += PREFIX_BYTES;
    this.#expect(length);
    const json = this.#window.read(this.#position, length);
    this.#verify(json, crc);
    return JSON.parse(new TextDecoder().decode(json));
  }

  #readArray<Values>(
    Typed: { new (buffer: ArrayBuffer, start: number, length: number): Values; BYTES_PER_ELEMENT: number },
    key: string,
    [length, crc]: Extent,
  ): Values {
    this.#expect(length);
    if (!(length <= (this.#buffers.get(key)?.byteLength ?? -1))) this.#buffers.set(key, new ArrayBuffer(2 * length));
    const buffer = this.#buffers.get(key)!, bytes = new Uint8Array(buffer, 0, length);
    readExactly(this.#window.file, this.#position, bytes, this.path);
    this.#verify(bytes, crc);
    return new Typed(buffer, 0, length / Typed.BYTES_PER_ELEMENT);
  }
}
