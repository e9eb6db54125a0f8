import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { concat, CONF, frame, psaFrame, RANC0, range } from "./support/frames.ts";
import { Scratch } from "./support/run.ts";

const hits = (first, count) =>
  concat(
    range(count).map((i) => psaFrame(100 * (first + i), i % 3, range(1 + i % 4).map((hit) => [hit, 1, 2, 3, i % 90]))),
  );
const TOPOLOGY = {
  read: { use: "adf-reader", files: "in_*" },
  gate: { use: "core-gate", from: "read" },
  stamp: { use: "stamper", from: "gate" },
  build: { use: "event-builder", from: "stamp" },
  save: { use: "adf-writer", from: "build", file: "out.adf" },
};

async function outcome(files, workers) {
  using scratch = new Scratch(files);
  const { complete, failures, totals, files: read } = await scratch.run(TOPOLOGY, { workers, batchBytes: 3000 });
  return {
    output: Buffer.from(scratch.read(complete ? "out.adf" : "out.adf.incomplete")).toString("base64"),
    failure: failures[0]?.text.replace(scratch.folder, ""),
    ...complete && { totals, checksums: read.map(({ role, bytes, checksum }) => [role, bytes, checksum]) },
  };
}

const FIRST = concat([frame(CONF, 0), hits(0, 900), frame(RANC0, 90_000, new Uint8Array(50_000)), hits(901, 300)]);
const CASES = {
  "sound files": [hits(2000, 700), undefined],
  "a compressed file among them": [gzipSync(hits(2000, 700)), undefined],
  "a bad payload": [
    concat([hits(2000, 300), psaFrame(230_000, 0, [[0, 1, 2, 3, NaN]]), hits(2400, 900)]),
    /in_1, byte 44700: bad data:psa/,
  ],
  "nothing but bad payloads": [
    concat([hits(2000, 300), ...range(900).map(() => psaFrame(230_000, 0, [[0, 1, 2, 3, NaN]]))]),
    /in_1, byte 44700: bad data:psa/,
  ],
  "a bad key": [
    concat([hits(2000, 300), new Uint8Array(40), hits(2400, 900)]),
    /in_1, byte 44700: the frame's length is 0/,
  ],
  "a cut": [hits(2000, 301).subarray(0, -5), /in_1, byte 44700: the file is cut off/],
};

for (const [name, [second, failure]] of Object.entries(CASES)) {
  Deno.test(`replicas that read for themselves do what one reader does: ${name}`, async () => {
    const files = { in_0: FIRST, in_1: second, in_2: hits(5000, 400) }, alone = await outcome(files, 0);
    if (failure) assert.match(alone.failure, failure);
    else assert.equal(alone.totals.read.out, 2302);
    assert.deepEqual(await outcome(files, 3), alone);
  });
}
