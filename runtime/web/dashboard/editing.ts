// What the topology editor and the program say to each other.
export interface OptionHelp {
  name: string;
  kind: string;
  /** "required", "optional" or "default ...". */
  need: string;
  description: string;
  /** Values that can be offered. */
  words: string[];
  options: OptionHelp[];
}

export interface ActorHelp {
  use: string;
  role: string;
  summary: string;
  options: OptionHelp[];
}

export interface TopologyFile {
  path: string;
  text: string;
  /** Changes with the file's bytes. */
  version: string;
  /** Why it cannot be saved, if so. */
  locked?: string;
  /** The arguments of --set, which every run applies over the file. */
  sets: string[];
}

/** The actors, with all of an `each` as one, and the channels between them. */
export interface Outline {
  actors: { name: string; use: string; count: number }[];
  channels: { from: string; to: string }[];
}

/** It has either a problem or an outline. */
export interface Verdict {
  problem?: { line?: number; message: string };
  outline?: Outline;
  plugins: ActorHelp[];
}
