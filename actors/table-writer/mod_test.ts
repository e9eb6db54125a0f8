import assert from "node:assert/strict";
import { join } from "node:path";
import { ccrystal, defineRecord } from "agaflow";
import { makeFrames, runActor } from "agaflow/testing";
import fc from "fast-check";
import { seededRandom } from "../../kernels/common/random.ts";
import { JsonLinesFile } from "../../runtime/storage/tables/json_lines.ts";
import { trackedEvents } from "../../tests/support/cascades.ts";
import { concat, frame, psaFrame } from "../../tests/support/frames.ts";
import { fuzzing } from "../../tests/support/fuzz.ts";
import { ROOT } from "../../tests/support/programs.ts";
import { python, pythonHas } from "../../tests/support/python.ts";
import { Scratch } from "../../tests/support/run.ts";
import tableWriter from "./mod.ts";

const random = seededRandom("tables"), whole = (below) => Math.floor(random.between(0, below));
const some = (below, make) => Array.from({ length: whole(below) }, make),
  float = () => Math.fround(random.between(-50, 2000));

// The ancillary detector and the recoil first come after many batches.
const EVENTS = Array.from({ length: 300 }, (_, index) => ({
  gammas: some(5, () => ({ energy: float(), hitCount: [0, 65_535, whole(9)][whole(3)] })),
  crystals: some(3, () => ({ core: float(), hits: some(3, () => ({ x: float(), segment: whole(36) })) })),
  ...index > 100 && index % 7 === 0 && { ancillaryTicks: 3, payload: Uint8Array.from(some(6, () => whole(256))) },
  ...index === 290 && { ancillaryTicks: 0, payload: Uint8Array.from({ length: 700 }, (_, at) => whole(1 + at / 3)) },
  ...index > 200 && { beta: 0.25 },
}));
const hitsOf = (event) => event.crystals.flatMap(({ hits }) => hits), input = trackedEvents(EVENTS);
const TRUTH = {
  "event.timestamp": EVENTS.map((_, index) => 1000 * (index + 1)),
  "event.fold": EVENTS.map(({ crystals }) => crystals.length),
  "gamma.energy": EVENTS.map(({ gammas }) => gammas.map(({ energy }) => energy)),
  "gamma.hits": EVENTS.map(({ gammas }) => gammas.map(({ hitCount }) => hitCount)),
  "core.energy": EVENTS.map(({ crystals }) => crystals.map(({ core }) => core)),
  "hit.x": EVENTS.map((event) => hitsOf(event).map(({ x }) => x)),
  "hit.segment": EVENTS.map((event) => hitsOf(event).map(({ segment }) => segment)),
  "ranc0.bytes": EVENTS.map(({ payload = [] }) => [...payload]),
  "recoil.beta": EVENTS.map(({ beta }) => beta ? [beta] : []),
};

const write = (scratch, name, options = {}, stream = input, actor = tableWriter) =>
  runActor(actor, { input: stream, options: { file: scratch.path(name), ...options }, batchBytes: 8000 });
const rowsOf = (text) => text.split("\n").slice(0, -1).map((line) => JSON.parse(line));

const EXTREMES = { u8: 255, i8: -128, u16: 65535, i16: -32768, u32: 2 ** 32 - 1, i32: -(2 ** 31), f32: NaN, f64: 0.1 };
const meter = defineRecord({
  name: "data:meter",
  id: 0xfa7b0101,
  version: "1.0",
  fields: Object.fromEntries(Object.keys(EXTREMES).map((type) => [`an_${type}`, { type }])),
});
const meterFrame = makeFrames((out) => {
  const view = out.create(meter);
  for (const [type, value] of Object.entries(EXTREMES)) view[`an_${type}`] = value;
});
meterFrame.fill(255, 12, 20);
const withMeter = { ...tableWriter, trigger: { gives: [meter] } };

Deno.test({
  name: "pandas, polars and h5py read back every value, also of frames that first come late, and an empty table",
  ignore: !await pythonHas("pandas", "polars", "pyarrow", "h5py"),
  async fn() {
    using scratch = new Scratch({ "in.adf": input });
    const endings = ["parquet", "arrow", "h5"];
    for (const ending of endings) {
      await write(scratch, `events.${ending}`);
      await write(scratch, `meter.${ending}`, {}, meterFrame, withMeter);
      await write(scratch, `empty.${ending}`, { columns: "gamma.energy" }, new Uint8Array());
    }
    // In a worker, which has only the permissions that the actor declares.
    const writers = endings.map((ending) => [ending, { use: "table-writer", from: "read", file: `worker.${ending}` }]);
    await scratch.run({ read: { use: "adf-reader", files: "in.adf" }, ...Object.fromEntries(writers) }, { workers: 1 });
    const files = ["events", "meter", "empty", "worker"].flatMap((name) =>
      endings.map((ending) => `${name}.${ending}`)
    );
    const { success, stdout, stderr } = await python([join(ROOT, "tests/support/read_tables.py"), ...files], {
      cwd: scratch.folder,
    });
    assert.ok(success, stderr);
    const read = JSON.parse(stdout), [[reference]] = read["worker.arrow"];
    for (const [name, rows] of Object.entries(TRUTH)) assert.deepEqual(reference[name], rows, name);
    for (const ending of endings) {
      const [tables, , units] = read[`events.${ending}`], [meters, types] = read[`meter.${ending}`];
      for (const table of [...tables, ...read[`worker.${ending}`][0]]) assert.deepEqual(table, reference, ending);
      assert.deepEqual([units["gamma.energy"], units["hit.x"], units["hit.segment"]], ["keV", "mm", undefined]);
      for (const table of read[`empty.${ending}`][0]) assert.deepEqual(table, { "gamma.energy": [] });
      for (const [type, value] of Object.entries(EXTREMES)) {
        assert.equal(types[`meter.an_${type}`], { u: "uint", i: "int", f: "float" }[type[0]] + type.slice(1));
        for (const table of meters) assert.deepEqual(table[`meter.an_${type}`], [[type === "f32" ? null : value]]);
      }
      for (const table of meters) assert.deepEqual(table["event.timestamp"], [String(2n ** 64n - 1n)]);
    }
  },
});

Deno.test("JSON Lines hold every value, and the command writes what the actor does", async () => {
  using scratch = new Scratch({ "in.adf": input });
  await write(scratch, "all.jsonl");
  const rows = rowsOf(scratch.text("all.jsonl"));
  for (const [name, expected] of Object.entries(TRUTH)) {
    const asStored = (value = []) => Array.isArray(value) ? value.map(Math.fround) : value;
    assert.deepEqual(rows.map((row) => asStored(row[name])), expected, name);
  }
  await write(scratch, "meter.jsonl", {}, meterFrame, withMeter);
  assert.match(
    scratch.text("meter.jsonl"),
    /:18446744073709551615,.*\[4294967295\].*\[-2147483648\].*\[null\].*\[0\.1\]}\n$/,
  );

  await write(scratch, "some.jsonl", { columns: ["event.fold", "Gamma.*", "ranc0"] });
  const cat = (...args) => scratch.agaflow("adf", "cat", "in.adf", ...args);
  const [, frames, exists, unknown, plain] = await Promise.all([
    cat("--columns", "event.fold, gamma", "--columns", "ranc0", "-o", "cat.JSONL"),
    cat("--type", "data:psa", "--limit", "5", "--columns", "core.energy", "--format", "jsonl"),
    cat("-o", "all.jsonl"),
    cat("--columns", "gamma.enrgy", "-o", "none.h5"),
    cat("--columns", "gamma", "-o", "none.adf"),
  ]);
  assert.equal(scratch.text("cat.JSONL"), scratch.text("some.jsonl"));
  assert.deepEqual(rowsOf(scratch.text("some.jsonl"))[0]["ranc0.bytes"], []);
  assert.deepEqual(
    rowsOf(frames.stdout).map((row) => Math.fround(row["core.energy"])),
    TRUTH["core.energy"].flat().slice(0, 5),
  );
  assert.match(exists.stderr, /all\.jsonl exists/);
  assert.match(unknown.stderr, /Did you mean "gamma\.energy"/);
  assert.match(plain.stderr, /are for tables/);
  assert.ok(!scratch.list().some((name) => name.startsWith("none")));
});

Deno.test("any 32-bit float comes back from JSON Lines as itself", () =>
  fc.assert(
    fc.property(
      fc.float32Array({ noNaN: true, noDefaultInfinity: true }),
      fc.array(fc.float({ min: -4096, max: 4096, noNaN: true })),
      (odd, usual) => {
        const values = Float32Array.of(...odd, ...usual, 1332.5, 1e-3, 99_999_992, float(), float() / 1000), parts = [];
        new JsonLinesFile({ write: (bytes) => parts.push(bytes.slice()) })
          .write({ rows: values.length, columns: [{ name: "x", type: "f32", values }] });
        const text = new TextDecoder().decode(concat(parts));
        assert.deepEqual(rowsOf(text).map(({ x }) => Math.fround(x) + 0), Array.from(values, (value) => value + 0));
        assert.ok(text.includes(":1332.5}") && text.includes(":0.001}") && !/:-?\d+}/.test(text));
      },
    ),
    fuzzing(),
  ));

Deno.test("what a table lacks is said, and a late frame never changes what a name means", async () => {
  using scratch = new Scratch();
  const foreign = concat([input, frame(0xfa010105, 1e9, new Uint8Array(8))]);
  assert.match(
    (await write(scratch, "a.arrow", {}, foreign)).warnings.join(),
    /^data:tracked frames have no named quantities/,
  );
  assert.deepEqual((await write(scratch, "b.arrow", { columns: ["gamma", "l3t.pass", "trace"] })).warnings, [
    "no frame of the input holds l3t.pass",
    "no frame of the input holds trace",
  ]);
  const mixed = concat([makeFrames((out) => out.create(ccrystal, 100)), psaFrame(5)]);
  await assert.rejects(write(scratch, "c.jsonl", {}, mixed), /data:psa frames come late and would rename/);
  assert.equal(rowsOf(scratch.text("c.jsonl.incomplete")).length, 1);
  await write(scratch, "c.jsonl", { types: ["data:ccrystal", "data:psa"] }, mixed);
  assert.deepEqual(rowsOf(scratch.text("c.jsonl")).map((row) => [row["ccrystal.core.energy"], row["core.energy"]]), [[[
    0,
  ], []], [[], [100]]]);
  await assert.rejects(write(scratch, "d.csv"), /must end in one of \.parquet/);
  await assert.rejects(write(scratch, "d.h5", { columns: "addback.energy" }), /needs a geometry/);
});
