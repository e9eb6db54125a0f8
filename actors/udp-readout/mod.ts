import { defineActor, duration, flag, type Output, size, text } from "agaflow";
import { traceCodec } from "../../runtime/storage/compression.ts";
import { parseAddress } from "../../runtime/storage/net/address.ts";
import { Datagram, MOST_DATAGRAM_BYTES } from "../../runtime/storage/net/datagram.ts";
import { BUFFER, Inbox } from "../../runtime/storage/net/inbox.ts";
import { Incidents } from "../../runtime/storage/net/incidents.ts";
import { openUdp, UDP_CAPABILITIES } from "../../runtime/storage/net/udp_socket.ts";
import { AMPLE_CAPACITY, Pump } from "./pump.ts";
import { Receiver } from "./receiver.ts";

export default defineActor({
  summary: "Receives one board's frames over UDP, in order and complete: it asks again for what is lost.",
  role: "producer",
  live: true,
  blocks: true,
  givesAnything: true,
  capabilities: UDP_CAPABILITIES,
  options: {
    listen: text("HOST:PORT, or a port alone for the loopback address."),
    endless: flag("Wait for the board's next stream when it has ended one, or has fallen silent.").default(true),
    patience: duration("How long to go on asking a board that does not answer.").min("100 ms").default("2 s"),
    window: size("Memory for datagrams that wait for a missing one.").min("1 MB").max("4 GB").default("32 MB"),
    buffer: BUFFER,
  },
  memory: ({ listen, window }) => ({ [`window of ${listen}`]: window }),
  check: ({ options }) => parseAddress(options.listen),

  async start({ options: { listen, endless, patience, window, buffer }, catalogue, warn }) {
    const codec = await traceCodec();
    const socket = await openUdp(parseAddress(listen)), incidents = new Incidents(warn);
    if (socket.capacity < AMPLE_CAPACITY && Deno.build.os === "linux") {
      warn(
        `the kernel holds only ${socket.capacity} datagrams. For high rates, raise net.core.rmem_max to 4 MiB or more`,
      );
    }
    const span = Math.floor(window / MOST_DATAGRAM_BYTES), spare = Datagram.reserve(span);
    let pump: Pump | undefined, isOpen = true;
    const close = (): void => void (isOpen && socket.close(), isOpen = false);

    function begin({ pool }: Output): Pump {
      const inbox = new Inbox(pool, { catalogue, codec, incidents, limitBytes: buffer });
      const patienceMs = patience / 1e6;
      return new Pump(new Receiver({ socket, inbox, incidents, span, spare, patienceMs, endless }), socket, inbox);
    }

    return {
      tallies: incidents.tallies,
      async produce(out): Promise<boolean> {
        pump ??= begin(out);
        await pump.inbox.giveNext(out);
        return pump.running;
      },
      async endRun(out): Promise<void> {
        // A restarted actor needs the port before this one is closed.
        await pump?.finish().finally(() => (pump!.inbox.giveAll(out), close()));
      },
      close: () => pump ? pump.finish().catch(() => {}).then(close) : close(),
    };
  },
});
