import { defineActor, duration, flag } from "agaflow";
import { COMPRESS_OPTION, compressor } from "../../runtime/storage/compression.ts";
import { Incidents } from "../../runtime/storage/net/incidents.ts";
import { ENDPOINT, Endpoint, TCP_CAPABILITIES } from "../../runtime/storage/net/tcp.ts";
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

  async start({ options, warn }) {
    const onWire = await compressor(options.compress);
    const endpoint = new Endpoint(options), incidents = new Incidents(warn);
    const dialler = new Dialler(endpoint, options.timeout / 1e6, incidents);
    const link: Link = options.confirm ? new ConfirmedLink(dialler) : new PlainLink(dialler);
    return {
      tallies: incidents.tallies,
      batch: ({ batch }) => link.send(onWire(batch).frames),
      tick: () => link.tend?.(),
      async transition({ kind, whole }): Promise<void> {
        if (kind === "endRun" && !dialler.gaveUp) await link.end(whole!), dialler.drop();
      },
      close: () => (endpoint.close(), dialler.drop()),
    };
  },
});
