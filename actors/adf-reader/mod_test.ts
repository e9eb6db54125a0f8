import assert from "node:assert/strict";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { BatchPool, Catalogue } from "agaflow";
import { AdfFile } from "../../runtime/storage/input/adf_file.ts";
import { concat, CONF, frame, parse, psaFrame, RANC0, range } from "../../tests/support/frames.ts";
import { Scratch } from "../../tests/support/run.ts";

const hits = (first, count, step = 1) =>
  concat(range(count).map((i) => psaFrame(first + step * i, i % 180, [[i % 36, i, 2, 3, i]])));

async function copy(files, options, settings = {}) {
  using scratch = new Scratch(files);
  const result = await scratch.run({
    read: { use: "adf-reader", ...options },
    save: { use: "adf-writer", from: "read", file: "out/all.adf" },
  }, settings);
  const output = result.started && scratch.read(result.complete ? "out/all.adf" : "out/all.adf.incomplete");
  return { ...result, output, error: result.failures[0]?.text };
}

Deno.test("plain, gzip and zstd files, also concatenated ones, give the same bytes", async () => {
  const stream = concat([
    frame(CONF, 0, new Uint8Array(11)),
    hits(1, 20_000),
    frame(0x12345678, 5, new Uint8Array(2_500_000)),
  ]);
  const halves = [stream.subarray(0, 777_777), stream.subarray(777_777)];
  const skippable = new Uint8Array([0x50, 0x2a, 0x4d, 0x18, 3, 0, 0, 0, 1, 2, 3]);
  for (
    const content of [
      stream,
      gzipSync(stream),
      zstdCompressSync(stream),
      concat(halves.map((half) => gzipSync(half))),
      concat(halves.flatMap((half) => [skippable, zstdCompressSync(half)])),
    ]
  ) {
    const { output, error } = await copy({ in: content }, { files: "in" });
    assert.equal(error, undefined);
    assert.ok(Buffer.from(output).equals(stream));
  }
});

Deno.test("a cut-off compressed file is an error, and its good frames are kept", async () => {
  const stream = hits(1, 30_000);
  for (const compress of [gzipSync, zstdCompressSync]) {
    const packed = compress(stream),
      { output, error } = await copy({ in: packed.subarray(0, packed.length >> 1) }, { files: "in" });
    assert.match(error, /in, byte \d+ once decompressed: the compressed file is cut off/);
    assert.ok(output.length > stream.length / 3 && output.length % 86 === 0);
    assert.ok(Buffer.from(output).equals(stream.subarray(0, output.length)));
  }
});

Deno.test("a pattern is read in natural order, and a chain to its end", async () => {
  const numbered = { "d/run_9.adf": hits(1, 2), "d/run_10.adf": hits(3, 1), "d/other.txt": "x" };
  assert.deepEqual(parse((await copy(numbered, { files: "d/run_*.adf" })).output).map(({ timestamp }) => timestamp), [
    1,
    2,
    3,
  ]);
  const chain = {
    "psa_0000.adf": hits(1, 1),
    "psa_0001.adf": hits(2, 1),
    "psa_0002.adf": hits(3, 1),
    "anc_0003.adf": hits(4, 1),
  };
  assert.deepEqual(
    parse((await copy(chain, { files: "psa_0001.adf", chain: true })).output).map(({ timestamp }) => timestamp),
    [2, 3],
  );
  await assert.rejects(
    copy({ ...chain, "psa_0004.adf": hits(5, 1) }, { files: "psa_0000.adf", chain: true }),
    /psa_0003\.adf is missing/,
  );
  await assert.rejects(
    copy({ ...chain, "psa_0003.adf.gz": hits(5, 1) }, { files: "psa_0000.adf", chain: true }),
    /psa_0003\.adf\.gz is not compressed as psa_0000\.adf is/,
  );
});

Deno.test("order: time merges the chains of several crystals", async () => {
  const files = {};
  for (const crystal of range(3)) {
    for (const chunk of range(3)) {
      files[`${crystal}/psa_000${chunk}.adf`] = concat([frame(CONF, 2n ** 62n), hits(9000 * chunk + crystal, 3000, 3)]);
    }
  }
  const { output } = await copy(files, { files: "*/psa_*.adf", order: "time" }, { batchBytes: 50_000 });
  const frames = parse(output);
  assert.deepEqual(frames.filter(({ id }) => id !== CONF).map(({ timestamp }) => timestamp), range(27_000));
  assert.equal(frames.length, 27_009);
});

Deno.test("an empty input is an error unless it is allowed, and an empty file among others a warning", async () => {
  assert.match((await copy({ in: "" }, { files: "in" })).error, /in is empty/);
  assert.ok((await copy({ in: "" }, { files: "in", allow_empty: true })).complete);
  const { complete, warnings } = await copy({ a: frame(RANC0, 1), b: "" }, { files: ["a", "b"] });
  assert.ok(complete);
  assert.match(warnings[0], /b is empty/);
});

Deno.test("a slow pipe's frames do not wait for their batch to fill, wherever it pauses", async () => {
  using scratch = new Scratch();
  await new Deno.Command("mkfifo", { args: [scratch.path("pipe")] }).output();
  // Open for reading too, so that neither end waits for the other.
  const pipe = Deno.openSync(scratch.path("pipe"), { read: true, write: true }), stream = hits(1, 30);
  pipe.writeSync(stream.subarray(0, 86 * 10 + 30));
  using file = await AdfFile.open(scratch.path("pipe"), new Catalogue());
  const pool = new BatchPool(), first = await file.next(pool);
  pipe.writeSync(stream.subarray(86 * 10 + 30, 86 * 20));
  const second = await file.next(pool);
  pipe.writeSync(stream.subarray(86 * 20));
  pipe.close();
  const batches = [first, second, await file.next(pool)];
  assert.deepEqual(batches.map(({ count }) => count), [10, 10, 10]);
  assert.deepEqual(concat(batches.map(({ frames }) => frames)), stream);
  assert.deepEqual([second.position(0), await file.next(pool)], [860, undefined]);
});
