// Tracked events that are made up gamma ray by gamma ray, so that their truth is known.
import { gammas, psa, recoil } from "agaflow";
import { makeFrames } from "agaflow/testing";
import { composite, concat, EVENT, frame, RANC0 } from "./frames.ts";

/** An event is `{ gammas: [{ energy, time, score }], beta, ancillaryTicks, payload, crystals: [{ core, hits: [{ x, y }] }] }`. */
export const trackedEvents = (events) =>
  concat(events.map((event, index) => {
    const timestamp = 1000 * (index + 1);
    const frames = makeFrames((out) => {
      for (const { core, hits } of event.crystals ?? []) {
        const frame = Object.assign(out.create(psa, hits.length), { timestamp, coreEnergy: core });
        hits.forEach((hit, at) => Object.assign(frame.hit(at), hit));
      }
      if (event.beta !== undefined) out.create(recoil).setVelocity(0, 0, event.beta);
      const frame = Object.assign(out.create(gammas, event.gammas.length), { timestamp });
      event.gammas.forEach((gamma, at) => Object.assign(frame.gamma(at), gamma, { correctedEnergy: gamma.energy }));
    });
    const { ancillaryTicks: lag, payload } = event;
    return composite(EVENT, timestamp, [frames, ...lag === undefined ? [] : [frame(RANC0, timestamp + lag, payload)]]);
  }));

/** The same events as a block, which is quicker where there are many. */
export function blockOf(events) {
  const all = events.flatMap((event) => event.gammas), starts = [0];
  for (const event of events) starts.push(starts.at(-1) + event.gammas.length);
  const column = (field) => Float32Array.from(all, (gamma) => gamma[field] ?? 0);
  const columns = [["gamma.energy", column("energy")], ["gamma.time", column("time")]];
  return { starts: Uint32Array.from(starts), gammas: new Map(columns), loose: new Map() };
}

export const BLOCK_QUANTITIES = [["gamma.energy", "keV"], ["gamma.time", "ns"]]
  .map(([name, unit]) => ({ name, unit, ofGammas: true }));
