// The worker that runs the built-in kernels.
import { expose } from "comlink";
import { STEPS } from "../chain.ts";
import { download } from "../download.ts";
import { measure, type Measurement } from "../measure.ts";
import { simulatedEvent, simulateEvents } from "./array.ts";
import { place } from "./crystal.ts";
import { fileStep, openFile } from "./file.ts";

async function runStep(name: string): Promise<Pick<Measurement, "output" | "rate">> {
  const { actor, options, from } = STEPS[name], input = from ? await download(`/deno/${from}.adf`) : undefined;
  const { output, rate } = await measure(actor, { options, input });
  return { output, rate };
}

const stepNames = (): { name: string; title: string; unit: string }[] =>
  Object.entries(STEPS).map(([name, { title, unit }]) => ({ name, title, unit }));

const lab = { place, simulateEvents, simulatedEvent, openFile, fileStep, stepNames, runStep };
export type Lab = typeof lab;
expose(lab);
