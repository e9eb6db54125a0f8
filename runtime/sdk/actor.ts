import type { Account, Catalogue, Frame, Input, Output, Trigger } from "../adf/mod.ts";
import type { Capability } from "./access.ts";
import type { Options, ValuesOf } from "./options.ts";
import type { RunInfo, Transition } from "./transition.ts";
import type { Turns } from "./turns.ts";
import type { Axis, Spectrum } from "./spectrum.ts";

/** A builder is given the frames of all its inputs in time order, and the run fails if an input is out of order. */
export type Role = "producer" | "filter" | "builder" | "consumer";

export interface Context<Values> {
  /** As in the topology; `psa/00A` for one of an `each`. */
  name: string;
  options: Values;
  /** The names of the actors that feed this one. */
  inputs: string[];
  /** The ids of the frame types that they may give, inside events too. A plugin is not told. */
  inputTypes?: number[];
  /** The frame types of this run, plugins' included. */
  catalogue: Catalogue;
  run: RunInfo;
  /**
   * For a recorder: asks for a disable and an enable, at a moment that no coincidence straddles. A request that cannot
   * be served now is kept until the next enable.
   */
  requestChunk(): void;
  /** Tells the user something that they should know, though nothing is lost. */
  warn(message: string): void;
  /** Shows how far a slow step of the start has come, from 0 to 1. */
  report(activity: string, fraction?: number): void;
  /** Names a file that a producer reads, for `out.from`. Positions in it count in `unit`. */
  source(path: string, unit: "byte" | "line"): number;
  /** A spectrum for the actor to fill. It is saved with the run, summed over the copies of a stateless actor. */
  spectrum(name: string, x: Axis, y?: Axis): Spectrum;
}

export interface Outcome {
  /** False after a failure anywhere in the run, or an interruption. */
  complete: boolean;
  /** By actor, in the topology's order. */
  accounts: Record<string, Account>;
}

type Maybe<Result> = Result | Promise<Result>;

/**
 * A running actor. Hooks never overlap. One that throws ends the run: throw an `InputError` for a fault in the user's
 * data or options, or a `FrameError` to name the frame too.
 */
export interface Hooks<View extends Frame = Frame> {
  /** Called for each frame that fires the trigger. `event` is the outermost frame around it, or the frame itself. */
  frame?(frame: View, out: Output, event: Frame): void;
  /**
   * In place of `frame`, for a whole batch, which is valid until it returns. If a stateless actor throws a
   * `FrameError` before it calls `input.each`, it is called again with the frames before that one.
   */
  batch?(input: Input<View>, out: Output): Maybe<void>;
  /**
   * A stateless actor learns nothing from its batches. With `primed`, every copy of it is shown the same first frames
   * of the stream here, once, before it gets them as data. It is not called if the stream is empty.
   */
  prime?(input: Pick<Input<View>, "batch" | "matches">): Maybe<void>;

  /** A producer adds frames until `out.full` or sooner, and returns whether it has more. A live one returns within 100 ms. */
  produce?(out: Output): Maybe<boolean>;
  /** In place of `produce`, for each copy of a `shareable` producer: takes one turn, and gives what that yields. */
  produceInTurn?(turns: Turns, out: Output): Maybe<boolean>;
  /** How much of its input a producer has given, from 0 to 1, if it knows. */
  progress?(): number;
  /** Set by a producer whose input has no end: stopping it leaves the run complete. */
  endless?: boolean;
  /** For built-in actors: counts that they keep up to date until `endRun` returns, and that their account shows. */
  tallies?: Pick<Account, "counted" | "lost">;

  /**
   * For actors that hold frames back. No frame earlier than `watermark` will come, if the input is in order.
   * Returns the same promise about the output.
   */
  advance?(watermark: number, out: Output): number;
  /** For builders: ticks to add to the timestamps of each input, before they are put in order. */
  timeOffsets?: number[];

  /** For builders: how many ticks apart the frames of one event may be. No transition is put between such frames. */
  coincidenceTicks?: number;

  /** Called for every transition, after `beginRun` or `endRun` for those two. */
  transition?(transition: Transition, out: Output): Maybe<void>;
  /** For built-in consumers: called about five times a second, between batches. */
  tick?(): Maybe<void>;
  beginRun?(): Maybe<void>;
  /** The input has ended, whole or not: give out what is held. */
  endRun?(out: Output): Maybe<void>;
  /** Called last, whatever happened, when every actor has ended. Files take their final names here. */
  close?(outcome: Outcome): Maybe<void>;
}

// The type of a method, so that an actor with options of its own is still an `Actor`.
type Check<Values> = { check(context: Pick<Context<Values>, "options" | "warn">): unknown }["check"];

export interface Actor<Declared extends Options = Options, View extends Frame = Frame> {
  /** One sentence. */
  summary: string;
  /** A filter, if not given. */
  role?: Role;
  options?: Declared;
  trigger?: Trigger<View>;
  /** For a producer that cannot know its frame types before it runs. */
  givesAnything?: boolean;
  /** For such a producer: the message ids at the start of its input, if it can look. */
  survey?(options: ValuesOf<Declared>): Promise<number[] | undefined>;
  /** For a built-in producer: whether copies of it on several threads can take turns at this input. */
  shareable?(options: ValuesOf<Declared>): boolean;
  /** For a producer that is bound to the clock: true, or the name of the flag option that makes it so. */
  live?: boolean | string;
  /** A recorder: a live run protects it and all that leads to it. */
  records?: boolean;
  /** Batches no larger than this suit it. */
  preferredBatchBytes?(options: ValuesOf<Declared>): number;
  /** Its output for a frame depends on that frame alone, so copies of it can share the batches. */
  stateless?: boolean;
  /** See `Hooks.prime`. */
  primed?: boolean;
  /** A consumer whose result does not depend on order: several inputs are not merged by time for it. */
  unordered?: boolean;
  /** It waits in system calls, so it gets a thread of its own. */
  blocks?: boolean;
  /**
   * What it needs beyond the files that its options name, each with the reason. A built-in actor's thread gets all of
   * that kind; a plugin gets what the topology grants.
   */
  capabilities?: Partial<Record<Capability, string>>;
  /** Bytes that it holds, by name. Actors on one thread that give the same name share them. */
  memory?(options: ValuesOf<Declared>): Maybe<Record<string, number>>;
  /**
   * For a built-in actor: throws for the faults that `validate` can find quickly, in its options and small files.
   * "start" says that its `start` is that quick, and opens nothing.
   */
  check?: "start" | Check<ValuesOf<Declared>>;
  /** Loads what the actor needs. It writes nothing yet: the run may still be refused. */
  start(context: Context<ValuesOf<Declared>>): Maybe<Hooks<View>>;
}

export function defineActor<Declared extends Options = Options, View extends Frame = Frame>(
  actor: Actor<Declared, View>,
): Actor<Declared, View> {
  return actor;
}
