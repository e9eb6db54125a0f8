// The test harness, imported as "agaflow/testing": runs one actor in this thread, on frames in memory.
import {
  type Account,
  AccountedOutput,
  Batch,
  BatchPool,
  BatchWriter,
  Catalogue,
  checkedLength,
  emptyAccount,
  type Frame,
  type FrameType,
  idAt,
  lengthAt,
  nextNested,
  type Output,
  type Policy,
  unaccounted,
  viewOf,
} from "../adf/mod.ts";
import type { Actor, Hooks } from "./actor.ts";
import { Driver, Fault } from "./driver.ts";
import { frameTypesOf, manifestOf, vocabularyOf } from "./manifest.ts";
import type { Written } from "./options.ts";
import { PrimerCollector } from "./primer.ts";
import { readOptions, type Surroundings } from "./read_options.ts";
import { settingOf } from "./setting.ts";
import type { Spectrum } from "./spectrum.ts";

/** The stream that `write` makes. */
export function makeFrames(write: (out: Output) => void): Uint8Array<ArrayBuffer> {
  const writer = new BatchWriter(new BatchPool());
  write(new AccountedOutput(writer, emptyAccount()));
  return Batch.join(writer.take()).bytes;
}

/** A view of its own on each frame of a type in a stream, at any depth. */
export function framesOf<View extends Frame>(stream: Uint8Array, type: FrameType<View>): View[] {
  const data = viewOf(stream), views = [];
  for (let at = 0; at < stream.length; at = nextNested(data, at)) {
    if (idAt(data, at) === type.id) views.push(new type.View().moveTo(data, at));
  }
  return views;
}

export interface Trial {
  /** As a topology would have them: `{ threshold: "80 keV" }`. Paths are used as they are. */
  options?: Record<string, Written>;
  input?: Uint8Array;
  unmatched?: Policy;
  batchBytes?: number;
}

export interface TrialResult {
  output: Uint8Array<ArrayBuffer>;
  account: Account;
  warnings: string[];
  /** Those that the actor asked its context for. */
  spectra: Record<string, Spectrum>;
}

/** Checks frames as a reader would, and cuts them into batches. */
function toBatches(stream: Uint8Array, pool: BatchPool, catalogue: Catalogue): Batch[] {
  const data = viewOf(stream), writer = new BatchWriter(pool);
  for (let at = 0; at < stream.length; at += lengthAt(data, at)) {
    checkedLength(data, at);
    catalogue.check(data, at);
    writer.position = at;
    writer.copy(data, at);
  }
  return writer.take();
}

async function drive(driver: Driver, batches: Batch[], output: Batch[]): Promise<void> {
  const hooks: Hooks = driver.hooks;
  for (const kind of ["configure", "beginRun", "beginStep", "enable"] as const) {
    await driver.transition({ kind, timestamp: 0 });
  }
  if (hooks.produce) { while (await driver.produce()) output.push(...driver.collect()); }
  if (driver.actor.primed) {
    const primer = new PrimerCollector();
    batches.some((batch) => primer.add(batch));
    const first = primer.take();
    if (first) await driver.rehearse(first);
  }
  let watermark = -Infinity;
  for (const batch of batches) {
    watermark = Math.max(watermark, batch.latest());
    await driver.process(batch, watermark);
    output.push(...driver.collect());
  }
  const timestamp = Math.max(0, watermark + 1);
  await driver.process(undefined, Infinity);
  for (const kind of ["disable", "endStep"] as const) await driver.transition({ kind, timestamp });
  await driver.transition({ kind: "endRun", timestamp, whole: true });
  output.push(...driver.collect());
}

/** Takes an actor through a whole run. It throws what the actor throws, and fails if frames go missing. */
// deno-lint-ignore no-explicit-any -- any actor will do
export async function runActor(actor: Actor<any, any>, trial: Trial = {}): Promise<TrialResult> {
  const catalogue = new Catalogue(frameTypesOf(actor)), pool = new BatchPool(trial.batchBytes);
  const inputs = actor.role === "producer" ? [] : ["input"], warnings: string[] = [], output: Batch[] = [];
  const around: Surroundings = {
    ...vocabularyOf([manifestOf(actor)]),
    inputs,
    inputPath: (path) => path,
    inputFiles: (path) => [path],
    outputFile: (path) => path,
    outputFolder: (path) => path,
  };
  const options = readOptions(manifestOf(actor).options, settingOf(trial.options ?? {}, "test", "."), "actor", around);
  const warn = (message: string): void => void warnings.push(message);
  const run = { number: 1, live: false, actors: [{ name: "actor", use: "actor", options }] };
  const context = {
    name: "actor",
    options,
    inputs,
    catalogue,
    run,
    warn,
    report() {},
    requestChunk() {},
    source: () => 0,
  };
  const driver = await Driver.start(actor, context, pool, trial.unmatched), { account, hooks } = driver;
  let complete = false;
  try {
    await drive(driver, toBatches(trial.input ?? new Uint8Array(), pool, catalogue), output);
    if (unaccounted(account) !== 0) throw new Error(`${unaccounted(account)} frames are not accounted for.`);
    complete = true;
  } catch (error) {
    throw error instanceof Fault ? error.cause : error;
  } finally {
    await hooks.close?.({ complete, accounts: { actor: account } });
  }
  return { output: Batch.join(output).bytes, account, warnings, spectra: Object.fromEntries(driver.spectra) };
}
