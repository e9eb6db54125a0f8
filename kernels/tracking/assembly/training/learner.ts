// Trains one of the tracker's networks with Adam. The tracker gives the logits; this keeps the weights as floats,
// takes the gradient back through them, and rounds them into the tracker after each step.
import { add, div, plus, scale, square, sub } from "../../../common/assembly/lanes";
import { reserve } from "../../../common/assembly/memory";
import { gaussian, uniform } from "../../../common/assembly/random";
import { GROUP, Network, OUTPUTS, VALUE_BITS, WEIGHT_BITS } from "../network";
import { Finish, multiply } from "./matrix";

const ROWS = 64;
const MOST_BLOCKS = 1 << 16;
const MOMENTUM: f32 = 0.9;
const SQUARES_MOMENTUM: f32 = 0.995;
const WEIGHT_DECAY: f32 = 0.01;
const TELLING_GRADIENT: f32 = 0.15;
const LEAST_VARIANCE: f32 = 0.1;

@inline function at(array: usize, index: i32): f32 { return load<f32>(array + 4 * index); }
@inline function set(array: usize, index: i32, value: f32): void { store<f32>(array + 4 * index, value); }

/** Most cases teach nothing, so one with a small gradient is taken only now and then. Returns its weight, or zero. */
export function sampled(gradient: f32): f32 {
  const chance = min<f32>(1, gradient / TELLING_GRADIENT);
  return uniform() < chance ? 1 / chance : 0;
}

/** Its input is followed by a constant one, so the biases are a row of weights like the others. */
@unmanaged export class Layer {
  /** The inputs, the one, and zeros up to a multiple of four. */
  height: i32;
  /** The neurons, up to a whole group. */
  width: i32;
  values: usize;
  weights: usize;
  transposed: usize;
  gradients: usize;
  means: usize;
  squares: usize;

  constructor(readonly inputs: i32, readonly neurons: i32) {
    const height = this.height = (inputs + 4) & ~3, width = this.width = max<i32>(neurons, GROUP);
    this.values = reserve(4 * height * ROWS);
    this.weights = reserve(4 * height * width);
    this.transposed = reserve(4 * height * width);
    this.gradients = reserve(4 * height * width);
    this.means = reserve(4 * height * width);
    this.squares = reserve(4 * height * width);
    for (let row = 0; row < ROWS; row++) set(this.values, height * row + inputs, 1);
  }

  randomise(gain: f32): void {
    for (let input = 0; input < this.inputs; input++) {
      for (let neuron = 0; neuron < this.neurons; neuron++) {
        set(this.weights, this.width * input + neuron, gaussian() * gain / sqrt(<f32>this.inputs));
      }
    }
  }

  forward(next: Layer): void {
    const row = 4 * this.height, weightRow = 4 * this.width;
    multiply(
      next.values, 4 * next.height, this.values, row, 4, this.weights, weightRow,
      ROWS, this.width, this.inputs + 1, Finish.Rectify,
    );
  }

  /** Adds to the weights' gradients, given those of its neurons. */
  accumulate(deltas: usize, deltaRow: i32): void {
    multiply(
      this.gradients, 4 * this.width, this.values, 4, 4 * this.height, deltas, deltaRow,
      this.height, this.width, ROWS, Finish.Accumulate,
    );
  }

  /** Replaces its input values with their gradients. */
  backward(deltas: usize, deltaRow: i32): void {
    multiply(
      this.values, 4 * this.height, deltas, deltaRow, 4, this.transposed, 4 * this.inputs,
      ROWS, this.inputs, this.neurons, Finish.Gate,
    );
  }

  step(rate: f32, squaresSeen: f32): void {
    for (let i = 0; i < 4 * this.height * this.width; i += 16) {
      const gradient = v128.load(this.gradients + i);
      const mean = add(scale(v128.load(this.means + i), MOMENTUM), scale(gradient, 1 - MOMENTUM));
      const earlier = scale(v128.load(this.squares + i), SQUARES_MOMENTUM);
      const squares = add(earlier, scale(square(gradient), 1 - SQUARES_MOMENTUM));
      const move = div(mean, f32x4.sqrt(plus(scale(squares, 1 / squaresSeen), 1e-6)));
      v128.store(this.weights + i, sub(scale(v128.load(this.weights + i), 1 - rate * WEIGHT_DECAY), scale(move, rate)));
      // The floors keep the moments of dead neurons away from subnormal numbers, which are slow.
      v128.store(this.means + i, v128.and(mean, f32x4.gt(f32x4.abs(mean), f32x4.splat(1e-12))));
      v128.store(this.squares + i, plus(squares, 1e-20));
      v128.store(this.gradients + i, f32x4.splat(0));
    }
  }

  /** Writes the layer as a Network holds it, for inputs that are yet to be shifted by `centres` and scaled. */
  publish(to: usize, centres: usize, scales: usize): usize {
    const group = min<i32>(this.neurons, GROUP), groupBytes = 2 * (this.inputs + 2) * group;
    for (let neuron = 0; neuron < this.neurons; neuron++) {
      const column = to + groupBytes * (neuron / group) + 4 * (neuron % group);
      let bias = at(this.weights, this.width * this.inputs + neuron) * <f32>(1 << WEIGHT_BITS);
      for (let input = 0; input < this.inputs; input++) {
        const weight = at(this.weights, this.width * input + neuron);
        const exact = weight * (scales ? at(scales, input) : 1) * <f32>(1 << WEIGHT_BITS);
        const steps = max<f32>(min<f32>(nearest<f32>(exact), <f32>i16.MAX_VALUE), -<f32>i16.MAX_VALUE);
        set(this.transposed, this.inputs * neuron + input, weight);
        store<i16>(column + 4 * group * (1 + (input >> 1)) + 2 * (input & 1), <i32>steps);
        if (centres) bias -= steps * at(centres, input);
      }
      // Half a step makes the shift that follows a rounding.
      store<i32>(column, <i32>(bias * <f32>(1 << VALUE_BITS)) + (1 << (WEIGHT_BITS - 1)));
    }
    return to + 2 * (this.inputs + 2) * this.neurons;
  }
}

@unmanaged export class Learner {
  first: Layer;
  second: Layer;
  last: Layer;
  deltas: usize = reserve(4 * GROUP * ROWS);
  blocks: usize;
  // Inputs are standardised by running moments.
  centres: usize;
  variances: usize;
  scales: usize;
  /** The weight of the next case in those moments; zero once they are fixed. */
  drift: f32 = 0.05;
  rows: i32 = 0;
  /** Adam's correction for moments that started from zero. */
  squaresSeen: f32 = 0;

  constructor(readonly network: Network) {
    this.first = new Layer(network.inputs, network.wide);
    this.second = new Layer(network.wide, network.narrow);
    this.last = new Layer(network.narrow, OUTPUTS);
    this.centres = reserve(4 * network.inputs);
    this.variances = reserve(4 * network.inputs);
    this.scales = reserve(4 * network.inputs);
    network.stride = 8 * network.inputs + 16 * OUTPUTS;
    network.block = this.blocks = reserve(network.stride * MOST_BLOCKS);
  }

  begin(): void {
    this.first.randomise(1);
    this.second.randomise(1.4);
    this.last.randomise(0.2);
  }

  /** Forgets the blocks that the network has evaluated. */
  rewind(): void {
    this.network.block = this.blocks;
  }

  @inline logit(block: i32, lane: i32): f32 {
    return at(this.blocks + this.network.stride * block + 8 * this.network.inputs, lane);
  }

  /** Takes the gradients of the loss by the two logits of a case that the network has evaluated. */
  teach(block: i32, lane: i32, gradient: f32, secondGradient: f32 = 0): void {
    const inputs = this.blocks + this.network.stride * block + 4 * lane, drift = this.drift;
    const row = this.first.values + 4 * this.first.height * this.rows;
    for (let i = 0; i < this.first.inputs; i++) {
      const steps = <f32>load<i16>(inputs + 16 * (i >> 1) + 2 * (i & 1));
      const offset = steps * (<f32>1 / <f32>(1 << VALUE_BITS)) - at(this.centres, i);
      set(row, i, offset * at(this.scales, i));
      if (drift == 0) continue;
      set(this.centres, i, at(this.centres, i) + drift * offset);
      set(this.variances, i, at(this.variances, i) + drift * (offset * offset - at(this.variances, i)));
    }
    set(this.deltas, GROUP * this.rows, gradient);
    set(this.deltas, GROUP * this.rows + 1, secondGradient);
    this.drift = drift / (1 + 0.2 * drift);
    if (++this.rows == ROWS) this.propagate();
  }

  propagate(): void {
    const first = this.first, second = this.second, last = this.last;
    first.forward(second);
    second.forward(last);
    last.accumulate(this.deltas, 4 * GROUP);
    last.backward(this.deltas, 4 * GROUP);
    second.accumulate(last.values, 4 * last.height);
    second.backward(last.values, 4 * last.height);
    first.accumulate(second.values, 4 * second.height);
    this.rows = 0;
  }

  step(rate: f32, settles: bool): void {
    this.squaresSeen += (1 - this.squaresSeen) * (1 - SQUARES_MOMENTUM);
    this.first.step(rate, this.squaresSeen);
    this.second.step(rate, this.squaresSeen);
    this.last.step(rate, this.squaresSeen);
    if (settles) this.drift = 0;
    for (let i = 0; i < this.first.inputs; i++) set(this.scales, i, 1 / sqrt(at(this.variances, i) + LEAST_VARIANCE));
    const next = this.first.publish(this.network.weights, this.centres, this.scales);
    this.last.publish(this.second.publish(next, 0, 0), 0, 0);
  }
}
