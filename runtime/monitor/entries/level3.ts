// The level-3 filter that a client has set. It holds from run to run, and each enable carries it to the actors.
import { InputError } from "../../adf/mod.ts";
import type { Run } from "../../engine/run.ts";
import { canPass, NEVER_PASSES, readLevel3Filter } from "../../sdk/variable.ts";
import { inputNames, inputTypesOf } from "../../topology/plan.ts";
import type { Surroundings } from "../feature.ts";
import { isLevel3, type Streams } from "./streams.ts";

export class Level3 {
  #filter?: string;
  #run?: Run;

  constructor(private readonly log: Surroundings["log"]) {}

  /** It does not wait for a run that would fail on the filter, or ignore it, to show that. */
  follow(run: Run, streams: Streams): void {
    (this.#run = run).filter = this.#filter;
    if (!this.#filter) return;
    try {
      this.#check(this.#filter, streams);
      this.log("info", `The level-3 filter is still ${this.#filter}`);
    } catch (error) {
      this.log("warning", `the level-3 filter does not fit this run: ${(error as Error).message}`);
    }
  }

  /** An empty text clears it. In a running run, it returns when every actor has had the change. */
  async set(text: string, streams: Streams): Promise<{ warning?: string }> {
    const filter = text.trim() && text, warning = filter ? this.#check(filter, streams) : undefined, run = this.#run!;
    run.filter = this.#filter = filter;
    this.log("info", filter ? `The level-3 filter is set to ${filter}` : "The level-3 filter is cleared.");
    const isRunning = (): boolean => run.status().state === "running";
    if (!isRunning() || !streams.nodes.some(isLevel3)) return { warning };
    await run.transition((state) => state === "running" ? ["disable", "enable"] : []).catch((error) => {
      if (isRunning()) throw new InputError(`the filter is set, but may not be in force yet: ${error.message}`);
    });
    return { warning };
  }

  /** Returns a warning, if there is one. */
  #check(text: string, { nodes, types }: Streams): string | undefined {
    const filters = nodes.filter(isLevel3).map((node) => {
      const given = inputTypesOf(nodes, node)!;
      return readLevel3Filter(text, types.filter(({ id }) => given.includes(id)), inputNames(nodes, node))!;
    });
    if (filters.length === 0) throw new InputError("the topology has no l3t actor, so no filter can act");
    return canPass(filters[0]) ? undefined : NEVER_PASSES;
  }
}
