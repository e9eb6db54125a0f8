// Arrow's IPC formats: a record batch for each chunk, written from the columns' own memory.
import * as arrow from "apache-arrow";
import { bytesOf } from "../../adf/mod.ts";
import type { ValueType } from "../../sdk/table/mod.ts";
import { closeAfter, namesOf, OutputFile } from "../output_file.ts";
import { type Chunk, type ChunkColumn, emptyLists, type TableFile } from "./chunk.ts";
import { type Sink, TABLE_VERSION } from "./formats.ts";

const TYPES: Record<ValueType, arrow.DataType> = {
  u8: new arrow.Uint8(),
  i8: new arrow.Int8(),
  u16: new arrow.Uint16(),
  i16: new arrow.Int16(),
  u32: new arrow.Uint32(),
  i32: new arrow.Int32(),
  u64: new arrow.Uint64(),
  f32: new arrow.Float32(),
  f64: new arrow.Float64(),
};

/** A file is these, then a stream, then an index. */
const FILE_MAGIC_BYTES = 8;
const PIECE_BYTES = 1 << 20;

function dataOf({ type, values, list }: ChunkColumn): arrow.Data {
  const child = arrow.makeData({ type: TYPES[type] as arrow.Int, data: values, length: values.length, nullCount: 0 });
  if (!list) return child;
  const listType = new arrow.List(new arrow.Field("item", child.type, false));
  return arrow.makeData({
    type: listType,
    child,
    valueOffsets: list.offsets,
    length: list.offsets.length - 1,
    nullCount: 0,
  });
}

const fieldOf = (column: ChunkColumn): arrow.Field =>
  new arrow.Field(column.name, dataOf(column).type, false, new Map(column.unit ? [["unit", column.unit]] : []));

/** The library's writers queue what they write, for a stream to take later. This one hands it over at once. */
class Writer {
  readonly columnCount: number;
  #schema: arrow.Schema;
  #writer: arrow.RecordBatchWriter;

  constructor(Base: new () => arrow.RecordBatchWriter, sink: Sink, columns: ChunkColumn[]) {
    const queue = new arrow.AsyncByteQueue();
    queue.write = (bytes: ArrayBufferView): void => sink.write(bytesOf(bytes));
    this.columnCount = columns.length;
    this.#schema = new arrow.Schema(
      columns.map(fieldOf),
      new Map([["agaflow", JSON.stringify({ format: TABLE_VERSION })]]),
    );
    this.#writer = new Base().reset(queue, this.#schema);
  }

  write(rows: number, children: arrow.Data[]): void {
    const data = arrow.makeData({ type: new arrow.Struct(this.#schema.fields), length: rows, nullCount: 0, children });
    if (rows > 0) this.#writer.write(new arrow.RecordBatch(this.#schema, data));
  }

  finish(): void {
    this.#writer.finish();
  }
}

/** When columns are added, the stream ends and another follows it. */
export class ArrowStream implements TableFile {
  #writer?: Writer;

  constructor(private readonly sink: Sink) {}

  write({ rows, columns }: Chunk): void {
    if (this.#writer?.columnCount !== columns.length) {
      this.#writer?.finish();
      this.#writer = new Writer(arrow.RecordBatchStreamWriter, this.sink, columns);
    }
    this.#writer.write(rows, columns.map(dataOf));
  }

  close(complete: boolean): Promise<void> {
    return closeAfter(this.sink, complete, () => this.#writer?.finish());
  }
}

class FileWriter extends arrow.RecordBatchFileWriter {
  /** The library leaves the schema out of the stream that a file holds, though the format has it there too. */
  protected override _writeSchema(schema: arrow.Schema): this {
    return super._writeSchema(schema)._writeMessage(arrow.Message.from(schema));
  }

  /** If the disk fills up, the index lists only the batches that are whole. */
  protected override _writeRecordBatch(batch: arrow.RecordBatch): this {
    const whole = this._recordBatchBlocks.length;
    try {
      return super._writeRecordBatch(batch);
    } catch (error) {
      this._recordBatchBlocks.length = whole;
      throw error;
    }
  }
}

function* piecesOf(file: Deno.FsFile): Generator<Uint8Array> {
  for (let piece, count; (count = file.readSync(piece = new Uint8Array(PIECE_BYTES)));) yield piece.subarray(0, count);
}

export class ArrowFile implements TableFile {
  #file: OutputFile;
  #writer?: Writer;

  constructor(path: string) {
    this.#file = new OutputFile(path);
  }

  write({ rows, columns }: Chunk): void {
    this.#writer ??= new Writer(FileWriter, this.#file, columns);
    if (this.#writer.columnCount !== columns.length) this.#rewriteWith(columns);
    this.#writer.write(rows, columns.map(dataOf));
  }

  close(complete: boolean): Promise<void> {
    return closeAfter(this.#file, complete, () => this.#writer?.finish());
  }

  /** Every batch of a file has the same columns. */
  #rewriteWith(columns: ChunkColumn[]): void {
    const { path } = this.#file;
    using earlier = Deno.openSync(namesOf(path)[1]);
    earlier.seekSync(FILE_MAGIC_BYTES, Deno.SeekMode.Start);
    this.#file.discard();
    const writer = this.#writer = new Writer(FileWriter, this.#file = new OutputFile(path), columns);
    for (const batch of arrow.RecordBatchReader.from(piecesOf(earlier))) {
      const dataFor = (column: ChunkColumn): arrow.Data =>
        batch.getChild(column.name)?.data[0] ?? dataOf(emptyLists(column, batch.numRows));
      writer.write(batch.numRows, columns.map(dataFor));
    }
  }
}
