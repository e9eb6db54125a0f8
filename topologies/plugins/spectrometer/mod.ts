// A made-up time-of-flight spectrometer, to copy for a real one. README.md gives its payload and its formulas.
import {
  angle,
  defineActor,
  defineFrameType,
  defineRecord,
  duration,
  energy,
  InputError,
  layout,
  length,
  recoil,
} from "agaflow";

/** Only this plugin knows what is in it. */
export const payload = defineFrameType({ name: "data:ranc1", id: 0xfa0201a1, version: "65000.0" });

/** Each field becomes a branch of the tree, and a quantity for spectra and gates, such as `ion.mass`. */
export const ion = defineRecord({
  name: "data:ion",
  id: 0xfa7b0110,
  version: "1.0",
  fields: {
    x: { type: "f32", unit: "mm" },
    y: { type: "f32", unit: "mm" },
    tof: { type: "f32", unit: "ns" },
    beta: { type: "f32" },
    energy: { type: "f32", unit: "keV" },
    mass: { type: "f32" },
  },
  parts: { loss: { type: "f32", unit: "keV" } },
});

const LIGHT_MM_A_NS = 299.792458;
const KEV_A_MASS_UNIT = 931_494.1;

const WORD_BYTES = 4;
const X = 0, Y = 1, TOF = 2, FIRST_ANODE = 3, ANODES = 4, CHANNELS = FIRST_ANODE + ANODES;
const CENTRE_COUNTS = 2048;

export default defineActor({
  summary: "Decodes an example spectrometer's payloads into ions, and into recoils for the Doppler correction.",
  stateless: true,
  options: {
    angle: angle("Between the beam, which runs along z, and the spectrometer's axis, towards x.").default("0 deg"),
    distance: length("From the target to the entrance detector.").above(0).default("250 mm"),
    path: length("The length of the flight that is timed.").above(0).default("6 m"),
    position_gain: length("Of one count.").default("0.05 mm"),
    time_gain: duration("Of one count.").above(0).default("0.02 ns"),
    energy_gain: energy("Of one count.").above(0).default("10 keV"),
  },
  trigger: { needs: [payload], gives: [ion, recoil] },

  start({ options }) {
    const counts = new Int32Array(CHANNELS), cos = Math.cos(options.angle), sin = Math.sin(options.angle);
    return {
      frame(frame, out) {
        const bytes = frame.length - layout.KEY_BYTES;
        if (bytes % WORD_BYTES !== 0) throw new InputError(`a payload of ${bytes} bytes is not made of whole words`);
        counts.fill(-1);
        for (let at = layout.KEY_BYTES; at < frame.length; at += WORD_BYTES) {
          const channel = frame.u16(at);
          if (channel >= CHANNELS) throw new InputError(`the spectrometer has no channel ${channel}`);
          counts[channel] = frame.u16(at + 2);
        }

        // A payload that tells too little goes on as it is.
        const tof = counts[TOF] * options.time_gain, beta = options.path / (LIGHT_MM_A_NS * tof);
        if (counts[X] < 0 || counts[Y] < 0 || !(beta > 0 && beta < 0.99)) return;
        const x = (counts[X] - CENTRE_COUNTS) * options.position_gain;
        const y = (counts[Y] - CENTRE_COUNTS) * options.position_gain;

        let anodes = 0;
        while (anodes < ANODES && counts[FIRST_ANODE + anodes] >= 0) anodes++;
        const found = out.create(ion, anodes);
        for (let anode = 0; anode < anodes; anode++) {
          found.energy += found.part(anode).loss = counts[FIRST_ANODE + anode] * options.energy_gain;
        }
        found.x = x, found.y = y, found.tof = tof, found.beta = beta;
        found.mass = found.energy / (KEV_A_MASS_UNIT * (1 / Math.sqrt(1 - beta ** 2) - 1));

        const z = options.distance, scale = beta / Math.hypot(x, y, z);
        out.create(recoil).setVelocity(scale * (x * cos + z * sin), scale * y, scale * (z * cos - x * sin));
      },
    };
  },
});
