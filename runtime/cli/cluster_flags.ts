// The options that lead to a cluster. Nothing of NATS is loaded unless they are given.
import type { Command } from "commander";
import { InputError } from "../adf/error.ts";
import type { NatsSettings } from "../cluster/connection.ts";
import { wholeNumber } from "./common.ts";

export interface ClusterFlags extends NatsSettings {
  agents?: number;
  /** In seconds. */
  patience?: number;
  compress?: boolean;
}

export const DEFAULT_PATIENCE_S = 30;
const MOST_AGENTS = 10_000;
const MOST_PATIENCE_S = 86_400;

export const withNatsFiles = (command: Command): Command =>
  command.option("--nats-creds <file>", "NATS credentials; NATS_USER, NATS_PASSWORD and NATS_TOKEN are read too")
    .option("--nats-nkey <file>", "the seed of a NATS user's key")
    .option("--nats-ca <file>", "the certificate of the authority that signed the server's")
    .option("--nats-cert <file>", "this client's certificate")
    .option("--nats-key <file>", "its private key");

export const withClusterFlags = (command: Command): Command =>
  withNatsFiles(
    command.optionsGroup("On a cluster:").option(
      "--nats <url>",
      "run across the agents that have joined this NATS server",
    )
      .option("--agents <n>", "wait until so many have joined", wholeNumber(MOST_AGENTS))
      .option(
        "--patience <seconds>",
        `how long to wait for an agent, or for the server (default: ${DEFAULT_PATIENCE_S})`,
        wholeNumber(MOST_PATIENCE_S),
      )
      .option("--compress", "compress traces on the network"),
  );

/** Undefined for a run on this machine alone. */
export function clusterOf(flags: Partial<ClusterFlags>): ClusterFlags | undefined {
  if (flags.patience === 0) throw new InputError("--patience must be at least 1 s");
  if (flags.nats !== undefined) return { ...flags, nats: flags.nats };
  const stray = Object.keys(flags).find((name) => /^(nats.+|agents|patience|compress)$/.test(name));
  if (stray) throw new InputError(`--${stray.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`)} needs --nats`);
}
