import { defineActor, duration, flag } from "agaflow";
import { COMPRESS_OPTION, compressor } from "../../runtime/storage/compression.ts";
import { EarlyEnd } from "../../runtime/storage/net/early_end.ts";
import { Incidents } from "../../runtime/storage/net/incidents.ts";
import { addressOf, ENDPOINT, Endpoint, TCP_CAPABILITIES } from "../../runtime/storage/net/tcp.ts";
import { ConfirmedLink } from "./confirmed.ts";
import { Dialler, type Link } from "./dialler.ts";
import { PlainLink } from "./plain.ts";

export default defineActor({
  summary: "Sends its frames over TCP, to another acquisition system or a tcp-reader.",
  role: "consumer",
  blocks: true,
  capabilities: TCP_CAPABILITIES,
  options: {
    ...ENDPOINT,
    confirm: flag("The reader is a tcp-reader, and confirms what it has: a broken connection loses nothing.")
      .default(false),
    compress: COMPRESS_OPTION,
    timeout: duration("How long it may be without a connection.").min("100 ms").max("24 h").default("1 min"),
  },

  check: ({ options }) => addressOf(options),
  async start({ options, run, warn }) {
    const onWire = await compressor(options.compress);
    const endpoint = new Endpoint(options), incidents = new Incidents(warn);
    const dialler = new Dialler(endpoint, options.timeout / 1e6, incidents);
    const link: Link = options.confirm ? new ConfirmedLink(dialler) : new PlainLink(dialler);
    const earlyEnd = new EarlyEnd(run, "tcp-reader");
    let ended = false;

    async function end(whole: boolean): Promise<void> {
      if (ended || dialler.gaveUp) return;
      ended = true;
      await link.end(whole);
      dialler.drop();
    }

    return {
      tallies: incidents.tallies,
      batch: ({ batch }) => (earlyEnd.refuseMore(), link.send(onWire(batch).frames)),
      advance: earlyEnd.advance,
      tick: () => earlyEnd.isDue ? end(true) : link.tend?.(),
      transition: ({ kind, whole }) => kind === "endRun" ? end(whole!) : undefined,
      close: () => (endpoint.close(), dialler.drop()),
    };
  },
});
