// Agents in this process, so that they have the test actors, and the channels can be made tight.
import assert from "node:assert/strict";
import fc from "fast-check";
import { Agent } from "../runtime/cluster/agent.ts";
import { Bounds } from "../runtime/cluster/bounds.ts";
import { Cluster } from "../runtime/cluster/cluster.ts";
import { Connection } from "../runtime/cluster/connection.ts";
import { Run } from "../runtime/engine/run.ts";
import { lacksNats, TestCluster } from "./support/cluster.ts";
import { fuzzing } from "./support/fuzz.ts";
import { RANDOM_INPUTS, randomTopologies } from "./support/random_topologies.ts";
import { assertSame } from "./support/recording.ts";
import { library, Scratch } from "./support/run.ts";

Deno.test(
  { name: "random topologies, pinned at random, give the bytes of one machine", ignore: lacksNats },
  async () => {
    using scratch = new Scratch(RANDOM_INPUTS);
    await using server = new TestCluster(scratch.folder, false);
    await server.startServer();
    const settings = {
      nats: server.url,
      program: "",
      workers: 1,
      force: true,
      patienceMs: 60_000,
      say() {},
      warn() {},
    };
    await using connection = await Connection.open(settings, "agents", settings.say);
    const join = (name) =>
      Agent.join(connection, { ...settings, name }, new Bounds({ write: [scratch.folder] }, library), settings.say);
    await using _a = await join("a"), _b = await join("b");

    const pins = fc.infiniteStream(fc.constantFrom(undefined, undefined, "here", "a", "b"));
    await fc.assert(
      fc.asyncProperty(
        randomTopologies,
        pins,
        fc.integer({ min: 100, max: 900 }),
        async (actors, hosts, batchBytes) => {
          const pinned = Object.fromEntries(
            Object.entries(actors).map(([name, keys]) => [name, { ...keys, host: hosts.next().value }]),
          );
          const alone = await scratch.run(pinned),
            expected = scratch.read("out.adf"),
            plan = await scratch.plan(pinned);
          Deno.removeSync(scratch.path("out.adf"));
          const venue = await Cluster.open(plan.nodes, { ...settings, agents: 2 });
          const { failures, totals } = await new Run(plan, { workers: 1, capacity: 1, batchBytes, venue }).execute();
          assert.deepEqual([failures, totals], [[], alone.totals]);
          assertSame(scratch.read("out.adf"), expected);
        },
      ),
      { ...fuzzing(3), endOnFailure: true },
    );
  },
);
