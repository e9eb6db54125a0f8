// The calibration folders of a real experiment.
import { sharedPath } from "./shared.ts";

export const REAL_CONF = sharedPath("data/experiment/Conf");

export const realCrystals = (): string[] =>
  [...Deno.readDirSync(REAL_CONF)].map(({ name }) => name).filter((name) => /^\d\d[ABC]$/.test(name)).sort();
