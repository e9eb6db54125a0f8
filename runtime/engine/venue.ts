// Where a run's threads are: on this machine, or wherever the venue that the run was handed puts them.
import type { Account } from "../adf/mod.ts";
import type { Layout } from "./placement.ts";
import type { Answer, Command, Notice, Setup } from "./protocol.ts";

/** What all threads of a run are told alike. */
export type RunSetup = Omit<Setup, "thread" | "ports" | "sandboxes" | "turns">;

export type Spans = Answer<Command & { kind: "start" }>;

export type NodeAccounts = [node: number, account: Account][];

export interface Listeners {
  hear(thread: number, notice: Notice): void;
  /** Threads are gone, and the run cannot go on. `subject` says whose they were. */
  lose(message: string, subject?: string): void;
  /** New threads take over from these, which had got as far as `accounts` say. */
  replace(threads: number[], accounts: NodeAccounts, warning: string): void;
  /** What a plugin has printed. */
  log(line: string): void;
}

export interface Venue extends AsyncDisposable {
  /** Without it, all runs on one machine. */
  readonly layout?: Layout;
  start(setup: RunSetup, listeners: Listeners): Promise<Spans>;
  /** Resolves when the thread has done it, or has been lost. */
  command(thread: number, command: Command): Promise<unknown[]>;
}
