// Plugins for tests, as the text of their mod.ts.
import { concat, psaFrame, range } from "./frames.ts";
import { Scratch } from "./run.ts";

/** `members` are those of the actor. The SDK's names are at hand. */
export const pluginSource = (members, before = "") =>
  `import { axis, defineActor, defineFrameType, defineRecord, eventPsa, group, inputFiles, inputPath, InputError,
  integer, list, outputFile, psa, recoil, text } from "agaflow";
${before}
export default defineActor({ summary: "For a test.", ${members} });`;

export const FRAMES = 300;
/** Frame n has the timestamp 1000 n, a core energy of n keV, and is of crystal n modulo 180. */
export const INPUT = concat(range(FRAMES).map((n) => psaFrame(1000 * n, n % 180, [[0, 1, 2, 3, n]])));
/** Ten frames a batch. */
export const SMALL = { batchBytes: 10 * INPUT.length / FRAMES };

export const scratchWith = (members, before) =>
  new Scratch({ "in.adf": INPUT, "p/mod.ts": pluginSource(members, before) });

export const READ = { use: "adf-reader", files: "in.adf" };

/** in.adf, through the plugin, to out.adf. */
export const through = (keys = {}) => ({
  read: READ,
  p: { use: "./p", from: "read", ...keys },
  save: { use: "adf-writer", from: "p", file: "out.adf" },
});
