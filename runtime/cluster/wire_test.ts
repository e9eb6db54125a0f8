import assert from "node:assert/strict";
import fc from "fast-check";
import { concat, psaFrame, range } from "../../tests/support/frames.ts";
import { damagedBytes, damagedText, fuzz } from "../../tests/support/fuzz.ts";
import { Batch, BatchPool } from "../adf/mod.ts";
import { parseServers } from "./connection.ts";
import { Offer, parseNote } from "./roster.ts";
import { decode, encode } from "./wire.ts";

const batch = new Batch(concat(range(5).map((n) => psaFrame(n, n))).buffer);
const ORIGINS = [[2 ** 40, 0], [2 ** 40, 2 ** 31], [2 ** 40, 0], [7, 90], [7, 10]];
for (const origin of ORIGINS) batch.commit(...origin);
const value = { watermark: -Infinity, lost: new Set([3]), counts: Float64Array.of(1.5, 2) },
  good = encode(value, batch);

Deno.test("a message comes back with its frames and their origins, wherever it is cut", () => {
  for (const at of range(good.length)) {
    const back = decode([good.subarray(0, at), good.subarray(at)], new BatchPool(at % 2 ? 500 : 5000));
    assert.deepEqual(back.value, value);
    assert.deepEqual(back.batch.frames, batch.frames);
    assert.deepEqual(range(back.batch.count).map((n) => [back.batch.source(n), back.batch.position(n)]), ORIGINS);
  }
});

Deno.test("garbled messages, offers and URLs are refused", async () => {
  await fuzz(damagedBytes(good), (bytes) => decode([bytes], new BatchPool(500)));
  await fuzz(
    damagedText('{ "id": "0123456789ab", "name": "a", "workers": 2, "program": "p" }'),
    (text) => parseNote(Offer, text),
  );
  await fuzz(fc.oneof(damagedText("nats://a:1 , tls://b"), fc.string()), parseServers);
  assert.deepEqual(parseServers("a:4222, TLS://b"), { servers: ["a:4222", "b"], tls: true });
  assert.throws(
    () => parseServers("nats://daq:sesame@a"),
    ({ message }) => /NATS_PASSWORD/.test(message) && !/sesame/.test(message),
  );
});
