// Options that the actors which calibrate have in common.
import { InputError } from "../../runtime/adf/error.ts";
import { choice, energy, inputPath, list, Option } from "../../runtime/sdk/options.ts";
import { SIMULATED } from "./folder.ts";
import type { Gate } from "./keywords.ts";

export const calibrationOption = inputPath(
  "One crystal's calibration folder, a Conf folder with one for each crystal, or `simulated` for the simulator's frames.",
  [SIMULATED],
);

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
