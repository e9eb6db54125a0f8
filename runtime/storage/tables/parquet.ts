// Parquet: a row group for each chunk, and in it a page for each column. The library writes the headers and the footer;
// its own pages go through JavaScript arrays, value by value, where ours are copies of the columns' memory.
import { constants, crc32, zstdCompressSync } from "node:zlib";
import { ByteWriter, type SchemaElement } from "hyparquet-writer";
import { writePageHeader } from "hyparquet-writer/src/datapage.js";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import project from "../../../package.json" with { type: "json" };
import type { ValueType } from "../../sdk/table/mod.ts";
import { closeAfter } from "../output_file.ts";
import { type Chunk, type ChunkColumn, emptyLists, GrowingBytes, type TableFile } from "./chunk.ts";
import { type Sink, TABLE_VERSION } from "./formats.ts";
import { appendDeltas } from "./parquet_deltas.ts";

type ColumnChunk = Parameters<typeof writeMetadata>[1]["row_groups"][number]["columns"][number];

const MAGIC = new TextEncoder().encode("PAR1");

const TYPES: Record<ValueType, Pick<SchemaElement, "type" | "converted_type">> = {
  u8: { type: "INT32", converted_type: "UINT_8" },
  i8: { type: "INT32", converted_type: "INT_8" },
  u16: { type: "INT32", converted_type: "UINT_16" },
  i16: { type: "INT32", converted_type: "INT_16" },
  u32: { type: "INT32", converted_type: "UINT_32" },
  i32: { type: "INT32" },
  u64: { type: "INT64", converted_type: "UINT_64" },
  f32: { type: "FLOAT" },
  f64: { type: "DOUBLE" },
};

/** Measured floats are mostly noise. A page is left as it is unless its end shrinks to this. */
const WORTH_COMPRESSING = 0.8, SAMPLE_BYTES = 1 << 14;

const compress = (bytes: Uint8Array): Uint8Array =>
  zstdCompressSync(bytes, { params: { [constants.ZSTD_c_compressionLevel]: 1 }, chunkSize: bytes.length + 64 });

function elementsOf({ name, type, list }: ChunkColumn): SchemaElement[] {
  const leaf = { ...TYPES[type], repetition_type: "REQUIRED" } as const;
  return !list ? [{ ...leaf, name }] : [
    { name, repetition_type: "REQUIRED", converted_type: "LIST", logical_type: { type: "LIST" }, num_children: 1 },
    { name: "list", repetition_type: "REPEATED", num_children: 1 },
    { ...leaf, name: "element" },
  ];
}

interface Levels {
  /** One for each value, and one for each empty list. */
  count: number;
  bytes: Uint8Array;
}

/** The repetition level is 0 where a row starts, and the definition level where it is empty. Each is one run of bits. */
function levelsOf(offsets: Int32Array): Levels {
  const rows = offsets.length - 1, most = Math.ceil((offsets[rows] + rows) / 8);
  const repeats = new Uint8Array(most).fill(255), defines = repeats.slice();
  let count = 0;
  for (let row = 0; row < rows; row++) {
    const length = offsets[row + 1] - offsets[row], others = ~(1 << (count & 7));
    repeats[count >> 3] &= others;
    if (length === 0) defines[count >> 3] &= others;
    count += length || 1;
  }
  const size = Math.ceil(count / 8), runHead = new ByteWriter(), writer = new ByteWriter();
  runHead.appendVarInt(size << 1 | 1);
  for (const bits of [repeats, defines]) {
    writer.appendUint32(runHead.offset + size);
    writer.appendBytes(runHead.getBytes());
    writer.appendBytes(bits.subarray(0, size));
  }
  return { count, bytes: writer.getBytes() };
}

export class ParquetFile implements TableFile {
  #position = 0;
  #columns: ChunkColumn[] = [];
  #groups: { rows: number; chunks: Map<string, ColumnChunk> }[] = [];
  #page = new GrowingBytes();

  constructor(private readonly sink: Sink) {
    this.#put(MAGIC);
  }

  write({ rows, columns }: Chunk): void {
    this.#columns = columns;
    if (rows === 0) return;
    const levels = new Map(
      [...new Set(columns.map(({ list }) => list))].map((list) => [list, list && levelsOf(list.offsets)]),
    );
    const chunks = new Map(columns.map((column) => [column.name, this.#writePage(column, levels.get(column.list))]));
    this.#groups.push({ rows, chunks });
  }

  close(complete: boolean): Promise<void> {
    return closeAfter(this.sink, complete, () => this.#writeFooter());
  }

  #put(bytes: Uint8Array): void {
    this.sink.write(bytes);
    this.#position += bytes.length;
  }

  #writePage(column: ChunkColumn, levels?: Levels): ColumnChunk {
    const page = this.#page, count = levels?.count ?? column.values.length, start = this.#position;
    page.length = 0;
    if (levels) page.append(levels.bytes);
    const encoding = column.values.BYTES_PER_ELEMENT < 4 ? "DELTA_BINARY_PACKED" : "PLAIN";
    if (encoding === "PLAIN") page.append(column.values);
    else appendDeltas(page, column.values as Int16Array);
    const sample = page.filled.subarray(-SAMPLE_BYTES);
    const compresses = compress(sample).length < WORTH_COMPRESSING * sample.length;
    const body = compresses ? compress(page.filled) : page.filled, header = new ByteWriter();
    writePageHeader(header, {
      type: "DATA_PAGE",
      uncompressed_page_size: page.length,
      compressed_page_size: body.length,
      crc: crc32(body) | 0,
      data_page_header: {
        num_values: count,
        encoding,
        definition_level_encoding: "RLE",
        repetition_level_encoding: "RLE",
      },
    });
    this.#put(header.getBytes()), this.#put(body);
    return {
      file_offset: 0n,
      meta_data: {
        type: TYPES[column.type].type!,
        encodings: [encoding, "RLE"],
        path_in_schema: elementsOf(column).map(({ name }) => name),
        codec: compresses ? "ZSTD" : "UNCOMPRESSED",
        num_values: BigInt(count),
        total_uncompressed_size: BigInt(header.offset + page.length),
        total_compressed_size: BigInt(this.#position - start),
        data_page_offset: BigInt(start),
      },
    };
  }

  #writeEmpty(column: ChunkColumn, rows: number): ColumnChunk {
    const empty = emptyLists(column, rows);
    return this.#writePage(empty, levelsOf(empty.list!.offsets));
  }

  #writeFooter(): void {
    const all = this.#columns, footer = new ByteWriter();
    const groups = this.#groups.map(({ rows, chunks }) => {
      // A row group's pages may lie anywhere, so a column that came late gets its earlier ones now.
      const columns = all.map((column) => chunks.get(column.name) ?? this.#writeEmpty(column, rows));
      const bytes = columns.reduce((sum, { meta_data }) => sum + meta_data!.total_uncompressed_size, 0n);
      return { columns, num_rows: BigInt(rows), total_byte_size: bytes };
    });
    const units = Object.fromEntries(all.map(({ name, unit }) => [name, unit]));
    writeMetadata(footer, {
      version: 1,
      created_by: `${project.name} version ${project.version}`,
      schema: [{ name: "schema", num_children: all.length }, ...all.flatMap(elementsOf)],
      num_rows: groups.reduce((sum, { num_rows }) => sum + num_rows, 0n),
      row_groups: groups,
      metadata_length: 0,
      key_value_metadata: [{ key: "agaflow", value: JSON.stringify({ format: TABLE_VERSION, units }) }],
    });
    this.#put(footer.getBytes()), this.#put(MAGIC);
  }
}
