// Options that the actors which calibrate have in common.
import { InputError } from "../../runtime/adf/error.ts";
import {
  choice,
  energy,
  group,
  inputPath,
  integer,
  list,
  Option,
  text,
  type ValuesOf,
} from "../../runtime/sdk/options.ts";
import { SIMULATED } from "./folder.ts";
import type { Gate } from "./keywords.ts";

export const DEFAULT_TAG = "default";

export const calibrationOptions = {
  calibration: inputPath(
    "One crystal's calibration folder, a Conf folder with one for each crystal, a conditions database, " +
      "or `simulated` for the simulator's frames.",
    [SIMULATED],
  ),
  conditions: group("Which calibrations to take from a conditions database.", {
    tag: text(`The tag that they were stored under. By default \`${DEFAULT_TAG}\`.`).optional(),
    run: integer("The run in which the data were taken. A run that reads no data files takes its own number.")
      .min(0).optional(),
    revision: integer("Leaves out all that was stored after this revision. By default, the latest at the start.")
      .min(1).optional(),
  }).default({}),
};

export type CalibrationSettings = ValuesOf<typeof calibrationOptions>;

export const skipOption = <const Correction extends string>(corrections: readonly Correction[]): Option<Correction[]> =>
  list("Corrections to leave out.", choice("", corrections)).default([]);

export const gateOption = (what: string, limit: Option<number>): Option<Gate | undefined> =>
  new Option<Gate>({
    kind: "list",
    item: limit.spec,
    length: 2,
    description: `The least and the greatest ${what} that is kept. By default, as the folder says, or any.`,
  }).optional();

export const coreGateOption = gateOption("core energy", energy());

export function checkGate(name: string, gate: Gate | undefined): void {
  if (gate && gate[0] > gate[1]) throw new InputError(`${name}: the lower limit is above the upper one`);
}
