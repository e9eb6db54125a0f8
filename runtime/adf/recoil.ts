// data:recoil: the emitter's motion in one event, for the Doppler correction.
import { Frame } from "./frame.ts";
import { defineFrameType, type FrameType } from "./frame_type.ts";
import { RECOIL_BYTES, RECOIL_ID, RECOIL_POSITION, RECOIL_VELOCITY } from "./layout.ts";

const FLOAT_BYTES = 4;
const AXES = [0, 1, 2];

export class RecoilView extends Frame {
  /** As a fraction of the speed of light; axes 0-2 are the world's x, y and z. */
  velocity(axis: number): number {
    return this.f32(RECOIL_VELOCITY + FLOAT_BYTES * axis);
  }
  setVelocity(x: number, y: number, z: number): void {
    this.#setVector(RECOIL_VELOCITY, x, y, z);
  }

  /** Where the gamma rays were emitted, in mm from the tracker's `source`. */
  displacement(axis: number): number {
    return this.f32(RECOIL_POSITION + FLOAT_BYTES * axis);
  }
  setDisplacement(x: number, y: number, z: number): void {
    this.#setVector(RECOIL_POSITION, x, y, z);
  }

  get beta(): number {
    return Math.hypot(this.velocity(0), this.velocity(1), this.velocity(2));
  }

  #setVector(at: number, x: number, y: number, z: number): void {
    this.setF32(at, x);
    this.setF32(at + FLOAT_BYTES, y);
    this.setF32(at + 2 * FLOAT_BYTES, z);
  }
}

export const recoil: FrameType<RecoilView> = defineFrameType({
  name: "data:recoil",
  id: RECOIL_ID,
  version: "1.0",
  View: RecoilView,
  length: () => RECOIL_BYTES,
  check(frame) {
    if (frame.length !== RECOIL_BYTES) return `its length is ${frame.length} bytes, not ${RECOIL_BYTES}`;
    if (!(frame.beta < 1)) return `its speed is ${frame.beta} times that of light`;
    const sum = frame.displacement(0) + frame.displacement(1) + frame.displacement(2);
    if (!Number.isFinite(sum)) return `its displacement holds ${sum}`;
  },
  describe: (frame) => ({
    velocity: AXES.map((axis) => frame.velocity(axis)),
    displacement: AXES.map((axis) => frame.displacement(axis)),
  }),
  quantities: { "recoil.beta": { value: (frame) => frame.beta } },
});
