import { defineActor, duration, flag } from "agaflow";
import { traceCodec } from "../../runtime/storage/compression.ts";
import { BUFFER, Inbox } from "../../runtime/storage/net/inbox.ts";
import { Incidents } from "../../runtime/storage/net/incidents.ts";
import { addressOf, ENDPOINT, Endpoint, TCP_CAPABILITIES } from "../../runtime/storage/net/tcp.ts";
import { Intake } from "./intake.ts";

export default defineActor({
  summary: "Receives a stream of ADF frames over TCP, from another acquisition system or a tcp-writer.",
  role: "producer",
  live: true,
  blocks: true,
  givesAnything: true,
  capabilities: TCP_CAPABILITIES,
  options: {
    ...ENDPOINT,
    endless: flag("Wait for the next connection when the sender has closed one.").default(true),
    patience: duration("If not endless, how long a writer with `confirm` may take to come back.").default("30 s"),
    buffer: BUFFER,
  },

  check: ({ options }) => addressOf(options),
  async start({ options, catalogue, warn }) {
    const codec = await traceCodec();
    const endpoint = new Endpoint(options), incidents = new Incidents(warn), { endless, patience, buffer } = options;
    const admission = { catalogue, codec, incidents, limitBytes: buffer };
    let intake: Intake | undefined;
    return {
      tallies: incidents.tallies,
      async produce(out): Promise<boolean> {
        intake ??= new Intake(endpoint, new Inbox(out.pool, admission), incidents, endless);
        await intake.inbox.giveNext(out);
        return !intake.hasEnded(patience / 1e6) || endless;
      },
      async endRun(out): Promise<void> {
        await intake?.finish();
        intake?.inbox.giveAll(out);
      },
      close: () => (endpoint.close(), intake?.finish()),
    };
  },
});
