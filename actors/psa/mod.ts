import {
  ccrystal,
  choice,
  crystalId,
  defineActor,
  energy,
  flag,
  FrameError,
  group,
  InputError,
  inputPath,
  integer,
  layout,
  list,
  number,
  psa,
} from "agaflow";
import { GRID_POINT_BYTES } from "../../kernels/psa/layout.ts";
import { PREPARED_BYTES, type Search } from "../../kernels/psa/mod.ts";
import { measureNoise, type Noise, USUAL_NOISE } from "../../kernels/psa/noise.ts";
import { basisFile, basisFiles, isOneFile, loadGrid, loadSubspace, NOMINAL, sharedAnalyser } from "./bases.ts";

/** For estimates of memory: the points of a 2 mm grid, and what preparing it takes for a while. */
const USUAL_POINTS = 50_000, PREPARING_BYTES = 100e6;

const EXPONENTS = { "2": 2, "1": 1, "1/2": 0.5, "0.5": 0.5, "1/4": 0.25, "0.25": 0.25 };

export default defineActor({
  summary: "Finds where in a crystal the gamma rays interacted, from the shapes of its pulses.",
  options: {
    basis: inputPath(
      "A signal basis (.npz) for all crystals; a folder with one for each crystal (00A.npz) or else its shape " +
        "(A.npz); or nominal, for the bases of ideal crystals.",
      [NOMINAL],
    ),
    method: choice("The search. adaptive and full are the classic ones.", ["subspace", "adaptive", "full"])
      .default("subspace"),
    exponent: choice(
      "The classic searches compare traces by the sum of |difference| to this power. Without it, 1.",
      Object.keys(EXPONENTS) as (keyof typeof EXPONENTS)[],
    ).optional(),
    threshold: energy("A segment with more energy than this has a hit.").min(0).default("10 keV"),
    dead_segments: list(
      "Segments whose traces are left out of the fit, beside those that the frames mark as dead.",
      integer().min(0).max(layout.SEGMENTS - 1),
    ).default([]),
    noise: group("The segments' noise, for method subspace. What is not given is measured in the first frames.", {
      sigma: energy("The standard deviation of a sample.").min(0).max("1 MeV").optional(),
      correlation: number("The correlation of neighbouring samples.").min(0).max(0.95).optional(),
    }).default({}),
    split_hits: flag("Gives a segment two hits where its signal shows two interactions. Needs method subspace.")
      .default(false),
  },
  trigger: { needs: [ccrystal], consumes: [ccrystal], gives: [psa] },
  stateless: true,
  primed: true,

  memory({ basis, method }) {
    const bytes = method === "subspace" ? PREPARED_BYTES : USUAL_POINTS * GRID_POINT_BYTES;
    const prepared = basisFiles(basis).map((file) => [`${method === "subspace" ? method : "grid"} ${file}`, bytes]);
    return Object.fromEntries([...prepared, ["preparing", PREPARING_BYTES]]);
  },

  async start({ name, options, run, report, warn }) {
    const { basis, method, exponent, threshold, dead_segments: deadSegments, split_hits: pairs } = options;
    if (method === "subspace" && exponent) throw new InputError("exponent needs method adaptive or full");
    if (method !== "subspace" && pairs) throw new InputError("split_hits needs method subspace");
    const given = (noise: Noise): Noise => ({
      sigma: options.noise.sigma ?? noise.sigma,
      correlation: options.noise.correlation ?? noise.correlation,
    });
    const search: Search = method === "subspace"
      ? { method, noise: given(USUAL_NOISE), pairs }
      : { method, exponent: EXPONENTS[exponent ?? "1"] };
    const analyser = await sharedAnalyser(), settings = { search, threshold, deadSegments };

    const loadFile = method === "subspace" ? loadSubspace : loadGrid;

    // A file that is no basis refuses the run before anything is written.
    if (isOneFile(basis)) await loadFile(await basisFile(basis, 0, report), report);

    /** By crystal id: the address of its basis in the analyser. */
    const loaded = new Map<number, number>();
    /** Returns what is wrong with the basis, if anything. */
    async function load(crystal: number): Promise<string | undefined> {
      try {
        loaded.set(crystal, await loadFile(await basisFile(basis, crystal, report), report));
      } catch (error) {
        if (error instanceof InputError) return error.message;
        throw error;
      }
    }

    // Preparing a basis takes seconds, in which a live run would drop frames. A bad one must not stop the other chains.
    const own = crystalId(name.split("/")[1] ?? ""), problem = run.live && own !== undefined && await load(own);
    if (problem) warn(problem);

    return {
      prime({ batch, matches }) {
        if (search.method !== "subspace" || matches.length === 0) return;
        const frames = Array.from(matches, (offset) => new ccrystal.View().moveTo(batch.data, offset));
        const measured = measureNoise(frames, deadSegments);
        search.noise = given(measured ?? USUAL_NOISE);
        if (measured || options.noise.sigma !== undefined) return;
        warn(
          `the first frames have too little baseline to measure the noise, so noise.sigma is ${search.noise.sigma} keV`,
        );
      },

      async batch(input, out) {
        const { batch, matches } = input;
        const crystalOf = (match: number): number => batch.data.getUint16(matches[match] + layout.FRAME_CRYSTAL, true);
        for (let match = 0; match < matches.length; match++) {
          if (loaded.has(crystalOf(match))) continue;
          const problem = await load(crystalOf(match));
          if (problem) throw new FrameError(problem, matches[match]);
        }
        // Other actors share the analyser, so nothing may wait between here and the last use of its results.
        const resultOf = analyser.analyse(batch.frames, matches, (match) => loaded.get(crystalOf(match))!, settings);
        input.each((_, match) => {
          if (resultOf(match) === 0) out.reject("core's time outside the traces");
          else out.add(analyser.data, resultOf(match));
        });
      },
    };
  },
});
