// Random numbers keyed by seed and frame, so that results do not depend on batches or workers.
// Single numbers come from SplitMix64, vectors from four xoshiro128+ generators side by side.

export const SIGMA_PER_FWHM: f32 = 0.42466;

const GOLDEN_GAMMA: u64 = 0x9e3779b97f4a7c15;
const UNIT_STEP: f32 = 1.0 / 8388608.0; // 2^-23

let counter: u64 = 0;
let lanes0 = i32x4.splat(0), lanes1 = i32x4.splat(0), lanes2 = i32x4.splat(0), lanes3 = i32x4.splat(0);

/** Scrambles 64 bits. Use it to fold several numbers into one key: `mix(timestamp) + crystal`. */
@inline export function mix(bits: u64): u64 {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

@inline export function randomBits(): u64 {
  counter += GOLDEN_GAMMA;
  return mix(counter);
}

@inline function randomLanes(): v128 {
  return i64x2.replace_lane(i64x2.splat(randomBits()), 1, randomBits());
}

/** Starts the sequence of one frame. `purpose` is any constant that keeps two uses of the same seed and key apart. */
export function seedRandom(seed: u32, purpose: u32, key: u64): void {
  counter = mix(mix(((<u64>purpose << 32) | seed) + GOLDEN_GAMMA) + key);
  lanes0 = randomLanes();
  lanes1 = randomLanes();
  lanes2 = randomLanes();
  lanes3 = randomLanes();
}

/** Between 0 and 1, and never either. */
@inline export function uniform(): f32 {
  return (<f32><i32>(randomBits() >> 41) + 0.5) * UNIT_STEP;
}

/** Four numbers between 0 and 1, and never either. */
@inline export function uniforms(): v128 {
  const a = lanes0, b = lanes1, c = v128.xor(lanes2, a), d = v128.xor(lanes3, b);
  const bits = i32x4.add(a, lanes3);
  lanes0 = v128.xor(a, d);
  lanes1 = v128.xor(b, c);
  lanes2 = v128.xor(c, i32x4.shl(b, 9));
  lanes3 = v128.or(i32x4.shl(d, 11), i32x4.shr_u(d, 21));
  const steps = f32x4.convert_i32x4_s(i32x4.shr_u(bits, 9));
  return f32x4.mul(f32x4.add(steps, f32x4.splat(0.5)), f32x4.splat(UNIT_STEP));
}

@inline function horner(sum: v128, x: v128, coefficient: f32): v128 {
  return f32x4.add(f32x4.mul(sum, x), f32x4.splat(coefficient));
}

/** -ln x for positive x, good to 1 part in 10,000. */
@inline export function minusLog(x: v128): v128 {
  const SQRT_HALF_BITS = 0x3f3504f3;
  const exponent = i32x4.shr_s(i32x4.sub(x, i32x4.splat(SQRT_HALF_BITS)), 23);
  const m = f32x4.sub(i32x4.sub(x, i32x4.shl(exponent, 23)), f32x4.splat(1));
  let series = horner(f32x4.splat(-0.17518956), m, 0.26813125);
  series = horner(horner(horner(series, m, -0.33602878), m, 0.4996027), m, -0.99997512);
  return f32x4.sub(f32x4.mul(series, m), f32x4.mul(f32x4.convert_i32x4_s(exponent), f32x4.splat(Mathf.LN2)));
}

/** Four standard normal numbers, out to 5.3 sigma: the inverse of the distribution function, good to 0.003. */
@inline export function gaussians(): v128 {
  const one = f32x4.splat(1), u = uniforms(), x = f32x4.sub(f32x4.add(u, u), one);
  const s = f32x4.sqrt(f32x4.add(minusLog(f32x4.mul(f32x4.sub(one, x), f32x4.add(one, x))), f32x4.splat(2)));
  let series = horner(f32x4.splat(0.029814084), s, -0.40192634);
  series = horner(horner(horner(series, s, 1.9748809), s, -2.6181485), s, 2.0246502);
  return f32x4.mul(series, x);
}

@inline export function gaussian(): f32 {
  return f32x4.extract_lane(gaussians(), 0);
}
