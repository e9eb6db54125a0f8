// How runs find agents: every agent answers a roll call, and joins a run when it is invited.
import * as v from "valibot";
import { InputError } from "../adf/error.ts";
import type { Connection } from "./connection.ts";

export const ROLL_CALL = "agaflow.agents";
export const invitationsOf = (agent: string): string => `agaflow.agent.${agent}`;
export const prefixOf = (run: string): string => `agaflow.run.${run}`;
/** The name of the run's end of each line. */
export const RUN_END = "run";
/** What `host:` calls the machine on which the run was started. */
export const HERE = "here";

export const newId = (): string => crypto.randomUUID().replaceAll("-", "").slice(-12);

const Id = v.pipe(v.string(), v.regex(/^[0-9a-f]{12}$/));
export const AGENT_NAME = /^[\w.-]{1,253}$/;

export const Offer = v.object({
  id: Id,
  name: v.pipe(v.string(), v.regex(AGENT_NAME)),
  workers: v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(512)),
  /** The hash of its sources. */
  program: v.string(),
});
export type Offer = v.InferOutput<typeof Offer>;

export const Invitation = v.object({ run: Id, patienceMs: v.pipe(v.number(), v.minValue(0)) });

export function parseNote<Schema extends v.GenericSchema>(schema: Schema, text: string): v.InferOutput<Schema> {
  const { success, output } = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), text);
  if (!success) throw new InputError("something that is not agaflow uses the subjects agaflow.> on this NATS server");
  return output;
}

const FIRST_ANSWER_MS = 3000;
const NEXT_ANSWER_MS = 300;

/** In the order of their names. */
export async function callRoll({ nats }: Connection): Promise<Offer[]> {
  const offers: Offer[] = [];
  const answers = await nats.requestMany(ROLL_CALL, "", {
    strategy: "stall",
    maxWait: FIRST_ANSWER_MS,
    stall: NEXT_ANSWER_MS,
  });
  try {
    for await (const answer of answers) offers.push(parseNote(Offer, answer.string()));
  } catch (error) {
    if (error instanceof InputError) throw error;
    if ((error as Error).name !== "NoResponders") throw new InputError(`NATS: ${(error as Error).message}`);
  }
  return offers.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}
