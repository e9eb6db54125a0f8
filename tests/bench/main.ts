// deno task bench [SUITE...]: prints each figure beside its limit. Run it on an idle machine.
import { calibrationSpeed, calibrationWidth } from "./calibration.ts";
import { array, rates } from "./chain.ts";
import { coincidences } from "./coincidences.ts";
import { compression } from "./compression.ts";
import { cluster } from "./cluster.ts";
import { demo } from "./demo.ts";
import { femul } from "./femul.ts";
import { browser, startUp } from "./interfaces.ts";
import { monitoring } from "./monitoring.ts";
import { native } from "./native.ts";
import { doppler, tradeOff } from "./physics.ts";
import { pyami } from "./pyami.ts";
import { readout, readoutMinute } from "./readout.ts";
import { recordingKills, recordingLookUp, recordingSpeed } from "./recording.ts";
import { largeTree, trees } from "./root.ts";
import { sandbox } from "./sandbox.ts";
import { eventTables, traceTables } from "./tables.ts";
import { scaling, wholeArray } from "./scaling.ts";
import { sharding } from "./sharding.ts";
import { sizing } from "./sizing.ts";
import { soak } from "./soak.ts";
import type { Row } from "./workbench.ts";

const SUITES: Record<string, () => AsyncIterable<Row>> = {
  native,
  rates,
  array,
  "whole-array": wholeArray,
  scaling,
  "start-up": startUp,
  browser,
  demo,
  femul,
  doppler,
  "trade-off": tradeOff,
  calibration: calibrationSpeed,
  "calibrated-width": calibrationWidth,
  sandbox,
  recording: recordingSpeed,
  "look-up": recordingLookUp,
  kills: recordingKills,
  compression,
  sharding,
  readout,
  trees,
  monitoring,
  pyami,
  cluster,
  sizing,
  coincidences,
  tables: eventTables,
  "trace-tables": traceTables,
};

/** These take minutes each, and run only when they are named. */
const LONG_SUITES: typeof SUITES = { soak, "readout-minute": readoutMinute, "large-tree": largeTree };
const ALL = { ...SUITES, ...LONG_SUITES };

const format = (value: number): string => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

const unknown = Deno.args.find((name) => !Object.hasOwn(ALL, name));
if (unknown) {
  console.error(`Unknown suite "${unknown}". Known: ${Object.keys(ALL).join(", ")}.`);
  Deno.exit(2);
}

for (const name of Deno.args.length > 0 ? Deno.args : Object.keys(SUITES)) {
  console.log(`\n${name}`);
  for await (const { figure, value, unit, atLeast = -Infinity, atMost = Infinity } of ALL[name]()) {
    const limits = [
      atLeast > -Infinity && `at least ${format(atLeast)}`,
      atMost < Infinity && `at most ${format(atMost)}`,
    ];
    const met = value >= atLeast && value <= atMost;
    if (!met) Deno.exitCode = 1;
    const line = `  ${figure.padEnd(72)} ${format(value).padStart(9)} ${unit.padEnd(8)} ${
      limits.filter(Boolean).join(", ")
    }`;
    console.log(met ? line.trimEnd() : `${line}  MISSED`);
  }
}
