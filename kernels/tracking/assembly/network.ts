// Small ReLU networks in 16-bit fixed point, on four cases at once. Integers double the speed and cannot be NaN.
import { plus, scale, setVector, storeByAxis, vectorAt } from "../../common/assembly/lanes";

/** Inputs and activations count in steps of 2^-VALUE_BITS, weights in steps of 2^-WEIGHT_BITS. */
export const VALUE_BITS = 8;
export const WEIGHT_BITS = 10;
export const OUTPUTS = 2;
/** A layer's neurons come in groups: their i32 biases, then for each pair of inputs two i16 weights a neuron. */
export const GROUP = 8;

const ACTIVATIONS = memory.data(2048, 64);

/** The input for a value within 128 of zero. Adding 1.5 x 2^15 leaves it, in steps of 2^-8, in the lowest bits. */
@inline export function linear(value: v128): v128 {
  return plus(value, 49152);
}

/** The input for the binary logarithm of a positive value, as its exponent and mantissa give it: good to 0.09. */
@inline export function logarithm(value: v128): v128 {
  return i32x4.shr_s(i32x4.sub(value, f32x4.splat(1)), 23 - VALUE_BITS);
}

/** The input for a comparison. */
@inline export function indicator(mask: v128): v128 {
  return i32x4.shl(mask, VALUE_BITS);
}

/** Stores two inputs, and returns the place for the next two. */
@inline export function put(at: usize, a: v128, b: v128): usize {
  v128.store(at, v128.shuffle<i16>(a, i32x4.shl(b, 16), 0, 9, 2, 11, 4, 13, 6, 15));
  return at + 16;
}

@inline function weigh(sum: v128, pairs: v128, weights: v128): v128 {
  return i32x4.add(sum, i32x4.dot_i16x8_s(pairs, weights));
}

@inline function activate(low: v128, high: v128): v128 {
  const neurons = i16x8.narrow_i32x4_s(i32x4.shr_s(low, WEIGHT_BITS), i32x4.shr_s(high, WEIGHT_BITS));
  return i16x8.max_s(neurons, i16x8.splat(0));
}

/** A group of neurons for the four cases, a to d, fills eight registers. Returns the weights of the next layer. */
@inline function hiddenLayer(weights: usize, from: usize, inputs: i32, to: usize, neurons: i32): usize {
  for (const last = to + 8 * neurons, end = from + 8 * inputs; to < last; to += 8 * GROUP) {
    let a0 = v128.load(weights), b0 = a0, c0 = a0, d0 = a0, a1 = v128.load(weights, 16), b1 = a1, c1 = a1, d1 = a1;
    let at = from;
    do {
      weights += 4 * GROUP;
      const low = v128.load(weights), high = v128.load(weights, 16);
      const a = v128.load32_splat(at), b = v128.load32_splat(at, 4);
      a0 = weigh(a0, a, low);
      a1 = weigh(a1, a, high);
      b0 = weigh(b0, b, low);
      b1 = weigh(b1, b, high);
      const c = v128.load32_splat(at, 8), d = v128.load32_splat(at, 12);
      c0 = weigh(c0, c, low);
      c1 = weigh(c1, c, high);
      d0 = weigh(d0, d, low);
      d1 = weigh(d1, d, high);
    } while ((at += 16) < end);
    weights += 4 * GROUP;
    storeByAxis(to, 16, activate(a0, a1), activate(b0, b1), activate(c0, c1), activate(d0, d1));
  }
  return weights;
}

@unmanaged export class Network {
  weights: usize;
  weightBytes: i32;
  /** Where the next four cases go: their inputs, and then their outputs. */
  block: usize;
  /** How far `block` moves on after each evaluation. Only training, which needs them all, makes this more than zero. */
  stride: i32 = 0;

  constructor(readonly inputs: i32, readonly wide: i32, readonly narrow: i32) {
    this.weightBytes = 2 * ((inputs + 2) * wide + (wide + 2) * narrow + (narrow + 2) * OUTPUTS);
    this.weights = heap.alloc(this.weightBytes);
    this.block = heap.alloc(8 * inputs + 16 * OUTPUTS);
  }

  /** Runs the inputs in `block`, and returns the address of its two vectors of logits. */
  evaluate(): usize {
    const logits = this.block + 8 * this.inputs, narrow = ACTIVATIONS + 8 * this.wide;
    let weights = hiddenLayer(this.weights, this.block, this.inputs, ACTIVATIONS, this.wide);
    weights = hiddenLayer(weights, ACTIVATIONS, this.wide, narrow, this.narrow);
    let a = v128.load32_splat(weights), b = v128.load32_splat(weights, 4);
    for (let pair = 0; 2 * pair < this.narrow; pair++) {
      weights += 4 * OUTPUTS;
      a = weigh(a, vectorAt(narrow, pair), v128.load32_splat(weights));
      b = weigh(b, vectorAt(narrow, pair), v128.load32_splat(weights, 4));
    }
    const step: f32 = 1 / <f32>(1 << (VALUE_BITS + WEIGHT_BITS));
    setVector(logits, 0, scale(f32x4.convert_i32x4_s(a), step));
    setVector(logits, 1, scale(f32x4.convert_i32x4_s(b), step));
    this.block += this.stride;
    return logits;
  }
}
