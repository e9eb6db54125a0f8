import {
  angle,
  choice,
  duration,
  energy,
  flag,
  group,
  integer,
  length,
  list,
  number,
  rate,
  table,
  text,
  type ValuesOf,
  vector,
} from "agaflow";
import { LONGEST_HOLE_PATH_MM, SHORTEST_HOLE_PATH_MM } from "../../kernels/digitiser/simulated_crystal.ts";
import { HIT_OPTIONS } from "../../kernels/transport/options.ts";

const DETECTOR = {
  electronics: choice(
    "`real` gives each channel its own gain, baseline, decay time and delay, and each crystal crosstalk and a " +
      "clock offset.",
    ["real", "ideal"],
  ).default("real"),
  noise: number("The width of the samples' noise, in ADC counts of about 0.72 keV.").min(0).max(1000).default(4.2),
  noise_correlation: number("Of each sample's noise with the next one's.").min(0).max(0.95).default(0.5),
  jitter: duration("The width of the trigger's error, which moves a frame's timestamp and its traces.").min(0)
    .max("50 ns").default("10 ns"),
  threshold: energy("A crystal triggers when its core sees this much.").min(0).default("20 keV"),
  spread: number(
    "How far the crystals differ from the nominal basis. At 1: up to 10 % in impurities and 4 K, and 5 % rms in " +
      "rise times.",
  ).min(0).max(3).default(1),
  neutron_damage: length("The typical mean free path of holes; 3 m takes about 0.2 % off a segment's energy.")
    .min(`${SHORTEST_HOLE_PATH_MM} mm`).max(`${LONGEST_HOLE_PATH_MM / 1000} m`).optional(),
  dead_segments: table("By crystal, a segment whose channel gives only noise: `{ 00A: 14 }`.", integer().min(0).max(35))
    .default({}),
};

const FAULTS = {
  after: duration("They begin this long into the run, by the data's own time.").min(0).default(0),
  until: duration("When they end. By default they last.").min(0).optional(),
  silent: list("Crystals that give no frames.", text()).default([]),
  rate: number("A factor on the rate of decays.").min(0.001).max(1000).default(1),
  gains: table("By crystal, a factor on its energies: `{ 00A: 1.005 }`.", number().min(0.1).max(10)).default({}),
  ancillary_delay: duration("Is added to the ancillary detector's delay.").min(0).max("1 ms").default(0),
};

export const OPTIONS = {
  source: list(
    "What each decay emits, all of it at once: 60Co, 137Cs, 152Eu, lines such as `1 MeV`, or even continua such as " +
      "`50 keV to 3 MeV`.",
    text(),
  ).default("60Co"),
  multiplicity: integer("How many times over each decay emits the source.").min(1).default(1),
  rate: rate("The mean rate of decays. They come at random moments.").min("0.01 Hz").max("100 MHz").default("10 kHz"),
  decays: integer("How many decays the run has.").min(1).default(100_000),
  endless: flag("Goes on until the run is stopped, whatever `decays` is.").default(false),
  real_time: flag("Gives frames out as the clock reaches them, and not as fast as it can.").default(false),
  crystals: list("The crystals present, by name or id: single ones, or ranges such as `0-44` or `00A..14C`.", text())
    .default("0-179"),
  position: vector("Where the source is, from the array's centre.", length()).default([0, 0, 0]),
  recoil: group("The motion of the emitting nuclei.", {
    beta: number("Their speed, as a fraction of that of light.").min(0).max(0.5).default(0),
    direction: vector("Their direction, of any length.", number()).default([0, 0, 1]),
    cone: angle("Each flies at random within this angle of that direction.").min(0).max("180 deg").default(0),
    frames: flag("Adds a data:recoil frame with the true velocity to each decay that the array saw.").default(false),
  }).default({}),
  ancillary: group("Adds data:ranc0 frames of a particle detector in coincidence.", {
    efficiency: number("The share of decays that it sees.").min(0).max(1).default(1),
    delay: duration("How much later than the array's its timestamps are.").min(0).max("1 ms").default(0),
  }).optional(),
  emit: choice("What the crystals give: raw data:crystal frames, or data:psa frames.", ["traces", "hits"]).default(
    "traces",
  ),
  detector: group("The crystals and their electronics, where the output is traces.", DETECTOR).default({}),
  faults: group("Faults, to try alarms with.", FAULTS).optional(),
  ...HIT_OPTIONS,
};

export type Settings = ValuesOf<typeof OPTIONS>;
