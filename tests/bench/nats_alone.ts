// The peer of a channel: NATS's client by itself. Arguments: send or receive, the server's URL, and the megabytes.
import { connect } from "@nats-io/transport-node";

const PIECE_BYTES = 31_250, ON_THEIR_WAY = 400;
const [role, servers, megabytes] = Deno.args, nats = await connect({ servers });
const pieces = 1e6 * Number(megabytes) / PIECE_BYTES;

if (role === "receive") {
  nats.subscribe("peer", { callback: (_, message) => void message.respond() });
  await nats.flush();
  console.error("ready");
} else {
  const piece = new Uint8Array(PIECE_BYTES), start = performance.now();
  let sent = 0;
  await Promise.all(Array.from({ length: ON_THEIR_WAY }, async () => {
    while (sent++ < pieces) await nats.request("peer", piece, { timeout: 30_000 });
  }));
  console.log(1000 * Number(megabytes) / (performance.now() - start));
  await nats.close();
}
