// The cells of the cube that hold counts, as a table. Triples go to disk in runs sorted by their lowest bin, and are
// then summed plane by plane, so memory does not grow with their number.
import { rmSync } from "node:fs";
import type { Tally } from "../../../kernels/coincidences/sort.ts";
import { bytesOf, InputError } from "../../adf/mod.ts";
import type { Axis } from "../../sdk/spectrum.ts";
import { closeAfter, namesOf } from "../output_file.ts";
import { readExactly } from "../seekable_file.ts";
import type { TableFile } from "../tables/chunk.ts";
import { loadFormat } from "../tables/formats.ts";
import { formatOf } from "../tables/names.ts";
import { writeAllSync } from "../write_all.ts";

const MOST_TRIPLES_BINS = 4096;
const BIN_BITS = 12, CELL_BYTES = 8;
const RUN_ENTRIES = 1 << 21, CHUNK_ROWS = 1 << 18;
/** A plane's sums, and a run as it comes and sorted. */
export const TRIPLES_BYTES = CELL_BYTES * MOST_TRIPLES_BINS ** 2 + 3 * CELL_BYTES * RUN_ENTRIES;

/** Each entry is a place in its plane and a weight. */
class Entries {
  readonly places: Uint32Array;
  readonly weights: Float32Array;

  constructor(size: number) {
    this.places = new Uint32Array(2 * size);
    this.weights = new Float32Array(this.places.buffer, 4);
  }
}

/** The sums of one plane, with a bit for each cell and a byte for each line that has been touched. */
class Plane {
  #sums = new Float64Array(MOST_TRIPLES_BINS ** 2);
  #cells = new Int32Array(MOST_TRIPLES_BINS ** 2 / 32);
  #lines = new Uint8Array(MOST_TRIPLES_BINS);

  add({ places, weights }: Entries, count: number): void {
    for (let at = 0; at < 2 * count; at += 2) {
      const place = places[at];
      this.#sums[place] += weights[at], this.#cells[place >> 5] |= 1 << place, this.#lines[place >> BIN_BITS] = 1;
    }
  }

  /** Gives the cells in order, and empties them. */
  drain(take: (second: number, third: number, sum: number) => void): void {
    const sums = this.#sums, cells = this.#cells, words = MOST_TRIPLES_BINS / 32;
    for (let line = this.#lines.indexOf(1); line >= 0; line = this.#lines.indexOf(1, line + 1)) {
      for (let word = line * words + (line >> 5); word < (line + 1) * words; word++) {
        for (let bits = cells[word]; bits !== 0; bits &= bits - 1) {
          const place = 32 * word + 31 - Math.clz32(bits & -bits);
          if (sums[place] !== 0) take(line, place % MOST_TRIPLES_BINS, sums[place]);
          sums[place] = 0;
        }
        cells[word] = 0;
      }
    }
    this.#lines.fill(0);
  }
}

export class SparseTriples implements Tally {
  readonly takes = 3;
  cells = 0;
  counts = 0;
  #table?: TableFile;
  #scratch?: Deno.FsFile;
  #planes: Uint16Array;
  #fresh: Entries;
  #sorted: Entries;
  #count = 0;
  /** For each run on disk: the entries before it, and where in it each plane starts. */
  #runs: { before: number; starts: Uint32Array }[] = [];
  #spilled = 0;

  /** It writes nothing before `begin`. */
  constructor(readonly path: string, readonly axis: Axis, private readonly runEntries = RUN_ENTRIES) {
    formatOf(path);
    if (axis.bins > MOST_TRIPLES_BINS) {
      throw new InputError(`triples have at most ${MOST_TRIPLES_BINS} bins a side, not ${axis.bins}: give them fewer`);
    }
    this.#planes = new Uint16Array(runEntries);
    this.#fresh = new Entries(runEntries), this.#sorted = new Entries(runEntries);
  }

  async begin(): Promise<void> {
    this.#table = (await loadFormat(formatOf(this.path)))(this.path);
    // The scratch file borrows a name that is ours, beside the output, and has none from then on.
    const name = namesOf(this.path)[2];
    rmSync(name, { force: true });
    this.#scratch = Deno.openSync(name, { createNew: true, read: true, write: true });
    Deno.removeSync(name);
  }

  add(weights: Float64Array, bins: Int32Array, start: number, end: number, first: number, second: number): void {
    const fresh = this.#fresh;
    for (let i = start; i < end; i++) {
      const low = Math.min(first, second, bins[i]), high = Math.max(first, second, bins[i]);
      if (low < 0 || weights[i] === 0) continue;
      const at = this.#count++, middle = first + second + bins[i] - low - high;
      this.#planes[at] = low, fresh.places[2 * at] = middle << BIN_BITS | high, fresh.weights[2 * at] = weights[i];
      if (this.#count === this.runEntries) this.#spill();
    }
  }

  async close(complete: boolean): Promise<void> {
    const table = this.#table;
    using _scratch = this.#scratch;
    if (table) await closeAfter(table, complete, () => (this.#spill(), this.#writeTable(table)));
  }

  #spill(): void {
    const count = this.#count, planes = this.#planes, starts = new Uint32Array(this.axis.bins + 1);
    this.#count = 0;
    for (let at = 0; at < count; at++) starts[planes[at] + 1]++;
    for (let plane = 1; plane < starts.length; plane++) starts[plane] += starts[plane - 1];
    const next = starts.slice(), fresh = this.#fresh.places, sorted = this.#sorted.places;
    for (let at = 0; at < count; at++) {
      const to = next[planes[at]]++;
      sorted[2 * to] = fresh[2 * at], sorted[2 * to + 1] = fresh[2 * at + 1];
    }
    const bytes = bytesOf(sorted.subarray(0, 2 * count));
    try {
      this.#scratch!.seekSync(CELL_BYTES * this.#spilled, Deno.SeekMode.Start);
      writeAllSync(this.#scratch!, bytes);
    } catch (error) {
      throw new InputError(`the scratch file beside ${this.path} cannot be written: ${(error as Error).message}`);
    }
    this.#runs.push({ before: this.#spilled, starts });
    this.#spilled += count;
  }

  #writeTable(table: TableFile): void {
    const { from, to, bins, unit } = this.axis, plane = new Plane(), entries = this.#sorted;
    const centres = Float32Array.from({ length: bins }, (_, bin) => from + (bin + 0.5) * (to - from) / bins);
    const energies = [1, 2, 3].map(() => new Float32Array(CHUNK_ROWS)), counts = new Float64Array(CHUNK_ROWS);
    let rows = 0;
    function flush(): void {
      const columns = energies.map((values, axis) =>
        ({ name: `energy${axis + 1}`, type: "f32", unit, values: values.subarray(0, rows) }) as const
      );
      table.write({ rows, columns: [...columns, { name: "counts", type: "f64", values: counts.subarray(0, rows) }] });
      rows = 0;
    }
    for (let first = 0; first < bins; first++) {
      for (const { before, starts } of this.#runs) {
        const count = starts[first + 1] - starts[first], bytes = bytesOf(entries.places.subarray(0, 2 * count));
        if (count > 0) readExactly(this.#scratch!, CELL_BYTES * (before + starts[first]), bytes, this.path);
        plane.add(entries, count);
      }
      plane.drain((second, third, sum) => {
        energies[0][rows] = centres[first], energies[1][rows] = centres[second], energies[2][rows] = centres[third];
        counts[rows++] = sum, this.cells++, this.counts += sum;
        if (rows === CHUNK_ROWS) flush();
      });
    }
    flush();
  }
}
