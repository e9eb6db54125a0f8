import assert from "node:assert/strict";
import { anyEvent, defineActor, defineFrameType, Frame, psa } from "agaflow";
import { runActor } from "agaflow/testing";
import gate from "../../tests/support/actors/core_gate.ts";
import { composite, concat, CONF, EVENT, EVENT_PSA, frame, psaFrame, RANC0 } from "../../tests/support/frames.ts";

const ancillary = defineFrameType({ name: "data:ranc0", id: RANC0, version: "65000.0" });
const mark = defineFrameType({ name: "data:mark", id: 0xfa7b0102, version: "1.0" });
const low = (time) => psaFrame(time, 0, [[0, 1, 2, 3, 10]]), high = (time) => psaFrame(time, 1, [[0, 1, 2, 3, 900]]);
const marker = (trigger, frame = (_, out) => out.create(mark)) =>
  defineActor({ summary: "", trigger, start: () => ({ frame }) });

Deno.test("frames that match no trigger are copied untouched, or consumed by policy", async () => {
  const strangers = [
    frame(CONF, 2n ** 64n - 1n, new Uint8Array([1, 2, 3])),
    frame(0x01020304, 9, new Uint8Array(301).fill(0xff)),
  ];
  const input = concat([strangers[0], low(1), high(2), strangers[1]]);
  const copied = await runActor(gate, { input });
  assert.deepEqual(copied.output, concat([strangers[0], high(2), strangers[1]]));
  assert.deepEqual([copied.account.in, copied.account.passed, { ...copied.account.rejected }], [4, 3, {
    "below threshold": 1,
  }]);
  const consumed = await runActor(gate, { input, unmatched: "consume" });
  assert.deepEqual(consumed.output, high(2));
  assert.equal(consumed.account.consumed, 2);
});

Deno.test("a trigger reaches into nested events, and an event that is emptied goes", async () => {
  const nested = (time, crystals, ...more) => composite(EVENT, time, [composite(EVENT_PSA, time, crystals), ...more]);
  const input = concat([
    nested(1, [low(1), high(1)]),
    nested(2, [low(2)], frame(RANC0, 2)),
    nested(3, [low(3), low(3)]),
  ]);
  for (const batchBytes of [30, 200, 10_000]) {
    const { output, account } = await runActor(gate, { input, batchBytes });
    assert.deepEqual(output, concat([nested(1, [high(1)]), composite(EVENT, 2, [frame(RANC0, 2)])]));
    assert.deepEqual([{ ...account.rejected }, { ...account.trimmed }], [{ "below threshold": 1 }, {
      "below threshold": 4,
    }]);
  }
});

Deno.test("an actor that needs two types is called only where both are, and consumes what it declares", async () => {
  const actor = marker({ needs: [psa, ancillary], consumes: [ancillary], gives: [mark] }, (_, out, event) => {
    out.create(mark, 4).setU32(20, event.find(ancillary, new Frame()).u8(20));
  });
  const both = composite(EVENT, 5, [high(5), frame(RANC0, 6, new Uint8Array([42]))]),
    alone = composite(EVENT, 9, [high(9)]);
  const { output } = await runActor(actor, { input: concat([both, alone, frame(RANC0, 11)]) });
  const marked = composite(EVENT, 5, [high(5), frame(mark.id, 5, new Uint8Array([42, 0, 0, 0]))]);
  assert.deepEqual(output, concat([marked, alone, frame(RANC0, 11)]));
});

Deno.test("what replaces a frame keeps all 64 bits of its timestamp", async () => {
  const time = 2n ** 64n - 3n, actor = marker({ needs: [psa], consumes: [psa], gives: [mark] });
  const { output, account } = await runActor(actor, { input: psaFrame(time, 0, [], 77) });
  assert.deepEqual(output, frame(mark.id, time, undefined, 77));
  assert.deepEqual([account.consumed, account.created, account.out], [1, 1, 1]);
});

Deno.test("what is added to an event joins it in one event:data, and replaces what was added before", async () => {
  const actor = marker({ needs: [anyEvent, psa], consumes: [mark], gives: [mark] });
  const built = composite(EVENT_PSA, 4, [high(4)]),
    expected = concat([composite(EVENT, 4, [built, frame(mark.id, 4)]), high(8)]);
  const once = await runActor(actor, { input: concat([built, high(8)]) });
  assert.deepEqual(once.output, expected);
  assert.deepEqual((await runActor(actor, { input: once.output })).output, expected);
});

Deno.test("an actor that only looks at frames passes them on", async () => {
  const input = concat([low(1), high(2)]), seen = [];
  const { output } = await runActor(marker({ needs: [psa] }, (frame) => seen.push(frame.coreEnergy)), { input });
  assert.deepEqual([output, seen], [input, [10, 900]]);
});
