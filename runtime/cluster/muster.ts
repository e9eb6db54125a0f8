// Finds the agents that a run can use, and waits for those that it needs.
import { setTimeout as sleep } from "node:timers/promises";
import { InputError } from "../adf/error.ts";
import type { Connection } from "./connection.ts";
import { callRoll, HERE, type Offer } from "./roster.ts";

const ROLL_CALL_MS = 200;
/** A busy agent may miss a roll call. */
const STRAGGLER_MS = 1500;

export interface MusterSettings {
  /** The hash of this program's sources. */
  program: string;
  /** Wait until so many have joined. */
  agents?: number;
  patienceMs: number;
  warn(text: string): void;
}

export async function muster(connection: Connection, settings: MusterSettings, pinned: string[]): Promise<Offer[]> {
  const { program, agents, patienceMs, warn } = settings, start = performance.now();
  for (;; await sleep(ROLL_CALL_MS)) {
    const all = await callRoll(connection), fit = all.filter((offer) => offer.program === program);
    const enough = fit.length >= (agents || 1),
      names = (offers: Offer[]): string => offers.map(({ name }) => name).join(", ");
    const lacks = pinned.some((name) => name !== HERE && !fit.some((offer) => offer.name === name));
    const waitMs = agents && !enough ? patienceMs : lacks ? STRAGGLER_MS : 0;
    if (performance.now() - start < waitMs) continue;
    // Another version could give other results.
    const unfit = all.filter((offer) => offer.program !== program);
    if (unfit.length > 0) warn(`left out for running another version of agaflow: ${names(unfit)}`);
    const twin = fit.find(({ name }, index) => name === fit[index - 1]?.name);
    if (twin) throw new InputError(`two agents are called ${twin.name}. Give one another --name.`);
    if (enough) return fit;
    throw new InputError(
      fit.length === 0
        ? 'no agent has joined. Start "agaflow agent --nats URL" on each host.'
        : `only ${fit.length} of ${agents} agents have joined in ${patienceMs / 1000} s: ${names(fit)}`,
    );
  }
}
