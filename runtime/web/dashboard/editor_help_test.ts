import assert from "node:assert/strict";
import { completionsAt } from "./editor_help.ts";

const option = (name, words = [], options = []) => ({ name, words, options });
const ACTORS = [
  { use: "tracking", options: [option("method", ["oft"]), option("recoil", [], [option("beta")])] },
  { use: "psa", options: [option("basis")] },
];
const OWN = "method recoil use from each";

Deno.test("what is offered fits the place of the cursor, in braces and in indented lines", () => {
  const cases = {
    "  t: { use: |": "tracking psa",
    "  t: { use: tracking, |": OWN,
    "  t: { use: tracking, from: [a, |": "first last",
    "  t: { use: tracking, method: |": "oft",
    "  t: { use: tracking, recoil: { | } }": "beta",
    "  t: { use: tracking, recoil: { beta: 0.1 }, | }": OWN,
    "  t:\n    |\n    use: tracking": OWN,
    "  t:\n    use: tracking\n\n    # fast\n    recoil:\n      |": "beta",
    "  t:\n    use: tracking\n    recoil:\n      beta: 0.1\n    |": OWN,
    "  t: { use: tracking } # use: |": "",
    "  |": "",
  };
  for (const [lines, expected] of Object.entries(cases)) {
    const text = `vars:\n  x: 1\nactors:\n  first: { use: psa }\n${lines}\n  last: { use: psa }\nout: here`;
    const offered = completionsAt(text.replace("|", ""), text.indexOf("|"), ACTORS);
    assert.equal(offered.map(({ label }) => label).join(" "), expected, lines);
  }
});
