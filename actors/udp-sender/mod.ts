import { isIPv6 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { defineActor, duration, InputError, integer, number, type Option, rate, size, text } from "agaflow";
import { COMPRESS_OPTION, compressor } from "../../runtime/storage/compression.ts";
import { isLoopback, parseAddress } from "../../runtime/storage/net/address.ts";
import { MOST_DATAGRAM_BYTES } from "../../runtime/storage/net/datagram.ts";
import { EarlyEnd } from "../../runtime/storage/net/early_end.ts";
import { Incidents } from "../../runtime/storage/net/incidents.ts";
import { numeric, openUdp, UDP_CAPABILITIES } from "../../runtime/storage/net/udp_socket.ts";
import { Board } from "./board.ts";
import { Faults } from "./faults.ts";
import { Pace } from "./pace.ts";

const IDLE_MS = 10;

const chance = (what: string): Option<number> =>
  number(`For tests: the fraction of datagrams that are ${what}.`).min(0).max(1).default(0);

export default defineActor({
  summary: "Emulates a board: sends its frames to a udp-readout at a set rate, with network faults if asked.",
  role: "consumer",
  blocks: true,
  capabilities: UDP_CAPABILITIES,
  options: {
    to: text("The readout: HOST:PORT, or a port alone for the loopback address."),
    rate: rate("Frames a second, at most.").min("1 Hz").default("50 kHz"),
    memory: size("How much it can keep until the readout has confirmed it.").min("1 MB").default("512 MB"),
    timeout: duration("How long to wait for the readout, at the start and at the end.").min("100 ms").default("30 s"),
    compress: COMPRESS_OPTION,
    loss: chance("dropped"),
    reordering: chance("overtaken by up to 32 others"),
    duplication: chance("sent twice"),
    seed: integer("Decides which datagrams those are.").default(1),
  },

  check: ({ options }) => parseAddress(options.to),
  async start({ options, run, warn }) {
    const onWire = await compressor(options.compress);
    const to = await numeric(parseAddress(options.to)),
      incidents = new Incidents(warn),
      timeoutMs = options.timeout / 1e6;
    const anywhere = isIPv6(to.hostname) ? "::" : "0.0.0.0";
    const socket = await openUdp({ hostname: isLoopback(to.hostname) ? to.hostname : anywhere, port: 0 });
    const span = Math.floor(options.memory / MOST_DATAGRAM_BYTES), pace = new Pace(1000 / options.rate);
    const board = new Board(socket, to, span, new Faults(options, incidents), incidents);
    const earlyEnd = new EarlyEnd(run, "udp-readout");
    let serving: Promise<void> | undefined, isOpen = true, broken = false;

    async function serve(): Promise<void> {
      for (; isOpen; await socket.readable(IDLE_MS)) {
        if (earlyEnd.isDue && board.readout !== "unheard") board.ending = true;
        board.serve();
      }
    }

    async function inTime(isMet: () => boolean): Promise<boolean> {
      for (const deadline = performance.now() + timeoutMs; !isMet(); await sleep(1)) {
        if (performance.now() > deadline) return false;
      }
      return true;
    }

    async function meetReadout(): Promise<void> {
      if (await inTime(() => board.readout !== "unheard")) return;
      broken = true;
      throw new InputError(`no udp-readout has answered at ${options.to} within ${timeoutMs / 1000} s`);
    }

    return {
      tallies: incidents.tallies,
      beginRun: () => void (serving = serve()),
      advance: earlyEnd.advance,
      async batch(input): Promise<void> {
        earlyEnd.refuseMore();
        const batch = onWire(input.batch);
        if (board.readout === "unheard") await meetReadout();
        for (let frame = 0; frame < batch.count; board.serve()) {
          const due = pace.allowance(performance.now());
          if (due < 1) await sleep(1);
          else {
            const next = board.take(batch, frame, Math.min(batch.count, frame + due));
            pace.spend(next - frame), frame = next;
          }
        }
      },
      async endRun(): Promise<void> {
        if (broken) return;
        await meetReadout();
        board.ending = true;
        board.announce();
        const wasHeard = await inTime(() => board.readout === "gone"), left = board.unconfirmed;
        if (wasHeard) incidents.count("datagrams sent after the readout's run had ended", left);
        else incidents.lose("datagrams that the readout did not confirm", left);
      },
      async close(): Promise<void> {
        isOpen = false;
        await serving;
        socket.close();
      },
    };
  },
});
