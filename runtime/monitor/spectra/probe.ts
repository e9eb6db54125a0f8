// The probe that fills the spectra and counts for the alarms.
import { Counter, spectraKernel } from "../../../kernels/spectra/mod.ts";
import { total } from "../../adf/mod.ts";
import type { ProbeMaker } from "../../engine/probe.ts";
import { loadKernel } from "../../storage/kernels.ts";
import { crystalOfNode } from "../../topology/plan.ts";
import { Seconds } from "../alarms/seconds.ts";
import type { Tally } from "./coincidences.ts";
import { answerFrom, type Query, type Signs } from "./queries.ts";
import { Stage } from "./stage.ts";

const kernel = await loadKernel(spectraKernel);

const probe: ProbeMaker<Query> = ({ nodes, catalogue, accountOf, actorSpectra }) => {
  const stages = new Map<string, Stage>(), seconds = new Seconds(), counter = new Counter(kernel.module);
  const tallies: Signs["tallies"] = [], counters: (() => void)[] = [];

  /** It is called after each batch, so that the alarm does not depend on how fast a replay goes. */
  function counterOf(node: number, count: (rejected: number) => Tally[]): () => void {
    const { group, actor } = nodes[node];
    let before = 0;
    return () => {
      const rejected = actor!.manifest.role === "builder" ? total(accountOf(node).rejected) : 0;
      for (const tally of count(rejected - before)) tallies.push({ stage: group, ...tally });
      before = rejected;
    };
  }

  function signs(): Signs {
    for (const count of counters) count();
    const drifts = [...stages].flatMap(([stage, { peaks }]) =>
      [...peaks.values()].flatMap(({ crystal, drift }) => drift ? { stage, crystal, drift } : [])
    );
    return { seconds: seconds.take(), tallies: tallies.splice(0), drifts };
  }

  return {
    tap(node) {
      const { group, actor, inputs } = nodes[node], { manifest } = actor!;
      if (!stages.has(group)) {
        stages.set(
          group,
          new Stage(group, manifest, { counter, catalogue, seconds: inputs.length === 0 ? seconds : undefined }),
        );
      }
      const stage = stages.get(group)!, { coincidences } = stage;
      if (manifest.role === "consumer") return;
      // After a filter, fewer coincidences may be just what it is for.
      if (!coincidences || manifest.role === "filter") return (batch) => stage.fill(batch);
      const count = counterOf(node, (rejected) => coincidences.count(rejected));
      counters.push(count);
      return (batch) => (stage.fill(batch), count());
    },
    answer(query) {
      if (query.kind === "signs") return signs();
      const own = Map.groupBy(actorSpectra(), ({ node }) => nodes[node].group);
      counter.settle();
      for (const [name, { holdings }] of stages) {
        holdings.own = (own.get(name) ?? []).map(({ node, ...rest }) => ({
          ...rest,
          crystal: crystalOfNode(nodes[node]),
        }));
      }
      const reply = answerFrom([...stages.values()].map(({ holdings }) => holdings), query);
      if (query.kind === "clear") {
        for (const { peaks } of stages.values()) {
          peaks.forEach((peak) => peak.startAgain());
        }
      }
      return reply;
    },
  };
};

export default probe;
