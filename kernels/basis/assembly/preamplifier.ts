// From induced charge to traces: crosstalk, then each preamplifier's rise and decay.
import { add, all, div, mul, scale, square, storeByAxis, sub } from "../../common/assembly/lanes";
import { CORE_LANE, CRYSTAL_CROSSTALK, CRYSTAL_DECAY, CRYSTAL_RISE, LANES, LANES_BYTES, MOST_STEPS } from "../layout";
import { current } from "./induce";

/** [step][lane]: the charge that reaches the preamplifiers in each sample. It is zero after `pulseSteps`. */
const pulse = memory.data(LANES_BYTES * (MOST_STEPS + 4), 16);
let pulseSteps = 0;

/** f32 a lane: the whole charge of the pulse. */
export const amplitudes = memory.data(LANES_BYTES, 16);

const MOST_SAMPLES = MOST_STEPS + 4;
export const RESPONSE_BYTES = 2 * 4 * MOST_SAMPLES;
/** f32 [lane][sample]: what `respond` gives. As many zeros lead each row, for the time before the pulse. */
export const responses = memory.data(LANES * RESPONSE_BYTES, 16) + 4 * MOST_SAMPLES;

export function clearPulse(): void {
  memory.fill(pulse, 0, LANES_BYTES * pulseSteps);
  memory.fill(amplitudes, 0, LANES_BYTES);
  pulseSteps = 0;
}

/** Adds `steps` of `current`. Crosstalk follows the mean of the hit segment's and the core's signals. */
export function addToPulse(crystal: usize, steps: i32, segment: i32, energy: f32): void {
  const crosstalk = crystal + CRYSTAL_CROSSTALK + LANES_BYTES * segment;
  pulseSteps = max(pulseSteps, steps);
  for (let row = 0; row < LANES_BYTES * steps; row += LANES_BYTES) {
    const source: f32 = 0.5 * (load<f32>(current + row + 4 * segment) + load<f32>(current + row + 4 * CORE_LANE));
    for (let at = 0; at < LANES_BYTES; at += 16) {
      const charge = scale(add(v128.load(current + row + at), scale(v128.load(crosstalk + at), source)), energy);
      v128.store(pulse + row + at, add(v128.load(pulse + row + at), charge));
      v128.store(amplitudes + at, add(v128.load(amplitudes + at), charge));
    }
  }
}

/** exp(-x) for x from 0 to 10, good to 1e-5. */
@inline export function fade(x: v128): v128 {
  const y = scale(x, 1.0 / 16), even = add(all(12), square(y)), odd = scale(y, 6);
  return square(square(square(square(div(sub(even, odd), add(even, odd))))));
}

/**
 * Sample k of a lane's response is its output k + phase samples after the start, where `phases` holds an f32 from 0 to
 * 1 for each lane. The charge rises in straight lines, so the first-order filter is exact at any phase: with r its
 * rate, the output lags by L e^(-r t) + I (1 - e^(-r t)) / r, at t into a step of current I that began with lag L.
 */
export function respond(crystal: usize, phases: usize, samples: i32): void {
  for (let at = 0; at < LANES_BYTES; at += 16) {
    const rise = v128.load(crystal + CRYSTAL_RISE + at), decay = v128.load(crystal + CRYSTAL_DECAY + at);
    const phase = v128.load(phases + at), lagKept = fade(rise), lagSeen = fade(mul(rise, phase));
    const lagAdded = div(sub(all(1), lagKept), rise), stepSeen = sub(phase, div(sub(all(1), lagSeen), rise));
    const outputs = memory.data(64, 16);
    let charge = all(0), lag = all(0), decayed = all(0);
    for (let first = 0; first < samples; first += 4) {
      for (let k = 0; k < 4; k++) {
        const arriving = v128.load(pulse + LANES_BYTES * (first + k) + at);
        const output = sub(add(sub(charge, mul(lag, lagSeen)), mul(arriving, stepSeen)), decayed);
        v128.store(outputs + 16 * k, output);
        charge = add(charge, arriving);
        lag = add(mul(lag, lagKept), mul(arriving, lagAdded));
        decayed = add(decayed, mul(output, decay));
      }
      storeByAxis(
        responses + at / 4 * RESPONSE_BYTES + 4 * first, RESPONSE_BYTES,
        v128.load(outputs), v128.load(outputs, 16), v128.load(outputs, 32), v128.load(outputs, 48),
      );
    }
  }
}
