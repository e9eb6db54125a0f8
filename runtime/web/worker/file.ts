// A dropped file as a list of things to show: its events, or else its traces, or else events built from its hits.
import {
  ccrystal,
  crystal,
  findNested,
  Frame,
  idAt,
  InputError,
  isComposite,
  lengthAt,
  nextNested,
  psa,
  TracesView,
  truth,
  TruthView,
  viewOf,
} from "../../adf/mod.ts";
import { runActor } from "../../sdk/testing.ts";
import { BUILD } from "../chain.ts";
import { type ArrayResult, trackEvent } from "./array.ts";
import { analyse, type CrystalResult } from "./crystal.ts";
import { depositsOf, streamOf } from "./frames.ts";
import { readAdf } from "./read_adf.ts";

export interface FileSummary {
  count: number;
  /** What each step is. */
  holds: string;
  view: "crystal" | "array";
  note?: string;
}

export type FileStep = (CrystalResult | ArrayResult) & { timestamp: string };

/** How many frames of the same crystal give the noise, and how far they are sought. */
const NOISE_FRAMES = 16, NOISE_REACH = 5000;

/** `steps` and `decays` hold offsets; the latter by event number. */
let opened: { data: DataView; steps: number[]; decays: Map<number, number> };

/** The offsets of all frames, at any depth. */
function allFrames(data: DataView, end: number): number[] {
  const offsets = [];
  for (let at = 0; at < end; at = nextNested(data, at)) offsets.push(at);
  return offsets;
}

async function buildEvents(frames: Frame[]): Promise<typeof opened> {
  const input = streamOf(frames.sort((a, b) => a.timestamp - b.timestamp));
  const { output } = await runActor(BUILD.actor, { options: BUILD.options, input });
  const data = viewOf(output);
  return { data, steps: allFrames(data, output.length).filter((at) => isComposite(idAt(data, at))), decays: new Map() };
}

export async function openFile(file: Blob): Promise<FileSummary> {
  const { data, offsets, note } = await readAdf(file), last = offsets.at(-1);
  const nested = allFrames(data, last === undefined ? 0 : last + lengthAt(data, last));
  const ofTypes = (...types: { id: number }[]): number[] =>
    nested.filter((at) => types.some(({ id }) => id === idAt(data, at)));
  const frameAt = (at: number): Frame => new Frame().moveTo(data, at);
  const show = (contents: typeof opened, holds: string, view: FileSummary["view"] = "array"): FileSummary => {
    opened = contents;
    return { count: contents.steps.length, holds, view, note };
  };

  const events = offsets.filter((at) => isComposite(idAt(data, at)) && findNested(data, at, psa.id) >= 0);
  if (events.length > 0) return show({ data, steps: events, decays: new Map() }, "events");
  const traces = ofTypes(crystal, ccrystal);
  if (traces.length > 0) {
    const decays = new Map(ofTypes(truth).map((at) => [frameAt(at).eventNumber, at]));
    return show({ data, steps: traces, decays }, "frames of traces", "crystal");
  }
  if (ofTypes(psa).length > 0) {
    return show(await buildEvents(ofTypes(psa, truth).map(frameAt)), "events built from hits");
  }
  throw new InputError(`it holds no traces, hits or events with hits. ${note ?? ""}`.trim());
}

async function traceStep(index: number): Promise<CrystalResult> {
  const { data, steps, decays } = opened, viewAt = (at: number): TracesView => new TracesView().moveTo(data, at);
  const frame = viewAt(steps[index]), decay = decays.get(frame.eventNumber);
  const isAlike = (other: TracesView): boolean =>
    other.offset !== frame.offset &&
    (["id", "length", "crystal", "crystalStatus"] as const).every((key) => other[key] === frame[key]);
  const others = steps.slice(Math.max(0, index - NOISE_REACH), index + NOISE_REACH).map(viewAt).filter(isAlike);
  const deposits = decay === undefined ? [] : depositsOf(new TruthView().moveTo(data, decay));
  const own = deposits.filter(({ crystal }) => crystal === frame.crystal);
  return (await analyse([frame, ...others.slice(0, NOISE_FRAMES)], own))[0];
}

export async function fileStep(index: number): Promise<FileStep> {
  const frame = new Frame().moveTo(opened.data, opened.steps[index]);
  const result = await (isComposite(frame.id) ? trackEvent(frame.bytes) : traceStep(index));
  return { ...result, timestamp: String(frame.exactTimestamp) };
}
