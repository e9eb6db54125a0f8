import assert from "node:assert/strict";
import fc from "fast-check";
import { range } from "../../tests/support/frames.ts";
import { fuzzing } from "../../tests/support/fuzz.ts";
import { Backup, Intake } from "./redo.ts";

const BATCHES = 12, PARTS = 3, CREDITS = 2;

Deno.test("whenever replicas die, the collector gets each part once, and no credit or count is lost", () => {
  const moves = fc.constantFrom(
    "deal",
    "deal",
    "work",
    "work",
    "work",
    "arrive",
    "arrive",
    "take",
    "take",
    "credit",
    "kill",
  );
  fc.assert(
    fc.property(fc.array(moves, { maxLength: 300, size: "max" }), (script) => {
      const backup = new Backup(), intake = new Intake(), got = [], waiting = [];
      const fresh = (inbox) => ({ inbox, outbox: [], grants: 0, credits: CREDITS, part: 0, count: 0 });
      let replica = fresh([]), dealt = 0, credits = CREDITS, counted = 0;
      const act = {
        deal() {
          if (credits === 0 || dealt === BATCHES) return;
          credits--, backup.keep({ sequence: dealt, batch: {} }, dealt), replica.inbox.push(dealt++);
        },
        work() {
          if (replica.inbox.length === 0 || replica.credits === 0) return;
          const part = replica.part++, last = part === PARTS - 1, [sequence] = replica.inbox;
          if (part === 0) replica.grants++;
          if (last) replica.inbox.shift(), replica.part = 0, replica.count++;
          replica.credits--, replica.outbox.push({ sequence, part, last, batch: {}, accounts: [replica.count] });
        },
        arrive() {
          const message = replica.outbox.shift();
          if (!message) return;
          if (intake.admit(message)) waiting.push(message);
          else replica.credits++;
        },
        take() {
          if (waiting.length === 0) return;
          const { sequence, part } = waiting.shift();
          got.push(PARTS * sequence + part), backup.forget(sequence - 1);
          if (intake.takeCredit()) replica.credits++;
        },
        credit: () => replica.grants > 0 && (replica.grants--, backup.takeCredit() && credits++),
        kill() {
          const { done, accounts: [count = 0] } = intake.cut(), rewound = backup.rewind(done);
          counted += count, credits += rewound.credits, replica = fresh(rewound.messages);
        },
      };
      for (const move of script) act[move]();
      for (const _ of range(2 * BATCHES * PARTS)) act.deal(), act.work(), act.arrive(), act.take(), act.credit();
      assert.deepEqual(got, range(BATCHES * PARTS));
      assert.deepEqual([credits, replica.credits, counted + replica.count], [CREDITS, CREDITS, BATCHES]);
    }),
    fuzzing(),
  );
});
