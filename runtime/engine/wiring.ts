// The channels of one thread's stages, and what lies at their other ends.
import type { BatchPool } from "../adf/mod.ts";
import { ELSEWHERE, Inlet, Link, Outlet } from "./channel.ts";
import type { Placement, Stage } from "./placement.ts";
import type { Setup } from "./protocol.ts";

/** By channel. */
export interface Ends {
  inlets: Map<number, Inlet>;
  outlets: Map<number, Outlet>;
}

export function openChannels({ placement: { stages, channels }, limits, thread, ports }: Setup, pool: BatchPool): Ends {
  const inlets = new Map<number, Inlet>(), outlets = new Map<number, Outlet>();
  const links = new Map([...ports].map(([peer, port]) => [peer, new Link(port, pool)]));
  const linkTo = ({ thread }: Stage): Link => links.get(thread) ?? links.get(ELSEWHERE)!;
  channels.forEach((ends, channel) => {
    const from = stages[ends.from], to = stages[ends.to], capacity = ends.depth * limits.capacity;
    const keepsSequence = from.scattering === "deal" || to.gathering === "restore";
    if (from.gathering === "share") links.forEach(({ patient }) => patient.add(channel));
    if (from.thread === thread && to.thread === thread) {
      const inlet: Inlet = new Inlet(() => outlet.grant(), keepsSequence);
      const outlet = new Outlet(capacity, (message) => inlet.deliver(message));
      inlets.set(channel, inlet), outlets.set(channel, outlet);
    } else if (from.thread === thread) outlets.set(channel, linkTo(to).outlet(channel, capacity));
    else if (to.thread === thread) inlets.set(channel, linkTo(from).inlet(channel, keepsSequence));
  });
  return { inlets, outlets };
}

export const senderOf = ({ stages, channels }: Placement, channel: number): Stage => stages[channels[channel].from];
export const receiverOf = ({ stages, channels }: Placement, channel: number): Stage => stages[channels[channel].to];
