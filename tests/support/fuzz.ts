import fc from "fast-check";
import { InputError } from "../../runtime/adf/error.ts";

/** AGAFLOW_FUZZ_RUNS makes a long run of every fuzz test, with a new seed. */
const asked = Number(Deno.env.get("AGAFLOW_FUZZ_RUNS"));

export const fuzzing = (quickRuns = 300) => asked ? { numRuns: asked } : { numRuns: quickRuns, seed: 1332 };

/** Whatever the input, `parse` gives a result or an InputError. */
export const fuzz = (inputs, parse, quickRuns = undefined) =>
  fc.assert(
    fc.asyncProperty(inputs, async (input) => {
      try {
        await parse(input);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
      }
    }),
    fuzzing(quickRuns),
  );

const spliced = (items, edits) => {
  const copy = [...items];
  for (const [at, remove, insert] of edits) copy.splice(at % (copy.length + 1), remove, ...insert);
  return copy;
};
const edits = (item) => fc.array(fc.tuple(fc.nat(), fc.nat(4), fc.array(item, { maxLength: 4 })), { maxLength: 6 });

/** Good bytes with some overwritten, and at times some added or cut out. */
export const damagedBytes = (good) =>
  fc.tuple(
    fc.array(fc.tuple(fc.nat(good.length - 1), fc.oneof(fc.nat(255), fc.constantFrom(0, 127, 128, 255)))),
    fc.oneof(fc.constant([]), edits(fc.nat(255))),
  ).map(([overwrites, more]) => {
    const bytes = Uint8Array.from(good);
    for (const [at, value] of overwrites) bytes[at] = value;
    return more.length === 0 ? bytes : Uint8Array.from(spliced(bytes, more));
  });

const ODD_WORDS = ["", "\n", " ", "#", "-1", "0", "1e999", "NaN", "4294967296", "__proto__", "constructor", "{", "("];

/** Good text with words dropped, repeated or replaced. */
export function damagedText(good) {
  const words = good.split(/(\s+)/);
  return edits(fc.oneof(fc.constantFrom(...words), fc.constantFrom(...ODD_WORDS), fc.string({ maxLength: 4 })))
    .map((some) => spliced(words, some).join(""));
}
