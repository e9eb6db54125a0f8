// Stands in for the electronics of the example spectrometer, whose README gives the payload.
import { angle, defineActor, defineFrameType, layout, number, recoil } from "agaflow";

const payload = defineFrameType({ name: "data:ranc1", id: 0xfa0201a1, version: "65000.0" });

const DISTANCE_MM = 250, PATH_MM = 6000, HALF_WINDOW_MM = 100;
const MM_A_COUNT = 0.05, NS_A_COUNT = 0.02, KEV_A_COUNT = 10, CENTRE_COUNTS = 2048, MOST_COUNTS = 0xffff;
const POSITION_ERROR_MM = 0.4, TIME_ERROR_NS = 0.15, ENERGY_ERROR = 0.004;
const ANODE_SHARES = [0.45, 0.35, 0.2];
const LIGHT_MM_A_NS = 299.792458, KEV_A_MASS_UNIT = 931_494.1;

/** Near enough to a unit Gaussian. It follows from its two keys, since a stateless actor may keep no generator. */
function noise(timestamp: number, channel: number): number {
  let hash = timestamp ^ Math.imul(channel + 1, 0x9e3779b9);
  for (let round = 0; round < 3; round++) hash = Math.imul(hash ^ hash >>> 15, 0x2c1b3c6d);
  return ((hash & 255) + (hash >>> 8 & 255) + (hash >>> 16 & 255) + (hash >>> 24) - 510) / 147.8;
}

export default defineActor({
  summary: "Replaces each simulated recoil by the payload that the example spectrometer would give for it.",
  stateless: true,
  options: {
    mass: number("The ion's, in u.").above(0),
    angle: angle("Between the beam, which runs along z, and the spectrometer's axis, towards x.").default("0 deg"),
  },
  trigger: { needs: [recoil], consumes: [recoil], gives: [payload] },
  start: ({ options }) => ({
    frame(motion, out) {
      const cos = Math.cos(options.angle), sin = Math.sin(options.angle), { beta, timestamp } = motion;
      const along = motion.velocity(2) * cos + motion.velocity(0) * sin;
      const x = DISTANCE_MM * (motion.velocity(0) * cos - motion.velocity(2) * sin) / along;
      const y = DISTANCE_MM * motion.velocity(1) / along;
      if (!(along > 0 && Math.hypot(x, y) < HALF_WINDOW_MM)) return;
      const energy = options.mass * KEV_A_MASS_UNIT * (1 / Math.sqrt(1 - beta ** 2) - 1);
      const counts = [
        ...[x, y].map((place, axis) =>
          CENTRE_COUNTS + (place + POSITION_ERROR_MM * noise(timestamp, axis)) / MM_A_COUNT
        ),
        (PATH_MM / (LIGHT_MM_A_NS * beta) + TIME_ERROR_NS * noise(timestamp, 2)) / NS_A_COUNT,
        ...ANODE_SHARES.map((share, anode) =>
          share * energy * (1 + ENERGY_ERROR * noise(timestamp, 3 + anode)) / KEV_A_COUNT
        ),
      ];
      if (counts.some((count) => count > MOST_COUNTS)) return;
      const frame = out.create(payload, 4 * counts.length);
      counts.forEach((count, channel) => {
        frame.setU16(layout.KEY_BYTES + 4 * channel, channel);
        frame.setU16(layout.KEY_BYTES + 4 * channel + 2, Math.round(count));
      });
    },
  }),
});
