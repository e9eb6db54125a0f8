import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { formatWeights } from "../weights.ts";
import { train } from "./train.ts";

/** Of `deno task train --steps 300`, with the sources that made weights.json. The full course takes minutes. */
const SHORT_COURSE_MD5 = "b1193a856f272650dd2fb78bdba924b7";

Deno.test("training still goes as it did for the shipped weights", async () => {
  const file = formatWeights(await train({ seed: 1, steps: 300 }), "seed 1; steps 300");
  const md5 = createHash("md5").update(file).digest("hex");
  assert.equal(md5, SHORT_COURSE_MD5, `Train weights.json anew (see actors/tracking/README.md), then put ${md5} here.`);
});
