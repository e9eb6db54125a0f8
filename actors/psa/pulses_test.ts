// For the other tests: events made from the points of a basis, so that their truth is exact.
import { ccrystal, layout, psa } from "agaflow";
import { framesOf, makeFrames } from "agaflow/testing";
import { BASIS_CHANNELS } from "../../kernels/basis/file.ts";
import { bell, seededRandom } from "../../kernels/common/random.ts";

export const placeOf = (basis, point) => [...basis.position.subarray(3 * point, 3 * point + 3)];
export const distance = (hit, [x, y, z]) => Math.hypot(hit.x - x, hit.y - y, hit.z - z);

/** The hits of each data:psa frame, as plain objects. */
export const hitsOf = (stream) => framesOf(stream, psa).map((frame) => psa.describe(frame).hits);

/** A frame for each event, which is a list of [point, keV]. `start` is the sample at which its signals begin. */
export function pulses(basis, events, { samples = 56, start = 8, sigma = 3, correlation = 0.5, crystal = 0 } = {}) {
  const random = seededRandom("noise");
  const signalAt = (point, channel, sample) => {
    const at = Math.min(Math.max(sample - start + basis.t0Sample, 0), basis.samples - 1);
    const first = (BASIS_CHANNELS * point + channel) * basis.samples;
    const [early, late] = [basis.signal[first + Math.floor(at)], basis.signal[first + Math.ceil(at)]];
    return basis.scale * (early + (late - early) * (at % 1));
  };
  return makeFrames((out) =>
    events.forEach((deposits, index) => {
      const frame = Object.assign(out.create(ccrystal, samples), {
        timestamp: 100 * index,
        eventNumber: index,
        crystal,
      });
      for (let channel = 0; channel < BASIS_CHANNELS; channel++) {
        const isCore = channel === layout.SEGMENTS, part = isCore ? frame.core(0) : frame.segment(channel);
        for (const [point, keV] of deposits) if (isCore || basis.segment[point] === channel) part.energy += keV;
        for (let sample = 0, noise = sigma * bell(random); sample < samples; sample++) {
          noise = correlation * noise + sigma * Math.sqrt(1 - correlation ** 2) * bell(random);
          let value = noise;
          for (const [point, keV] of deposits) value += keV * signalAt(point, channel, sample);
          part.setSample(sample, Math.round(value));
        }
      }
      frame.core(0).time = start;
    })
  );
}

/** A copy of a stream, with `change` applied to each data:ccrystal frame. */
export function changed(stream, change) {
  const copy = stream.slice();
  framesOf(copy, ccrystal).forEach(change);
  return copy;
}

/** The points of a basis that `keeps` picks. */
export function thinned(basis, keeps) {
  const kept = [...basis.segment.keys()].filter(keeps);
  const rows = (values) => {
    const width = values.length / basis.points, result = new values.constructor(width * kept.length);
    kept.forEach((point, row) => result.set(values.subarray(width * point, width * (point + 1)), width * row));
    return result;
  };
  const arrays = ["position", "segment", "signal", "trapping"].map((name) => [name, rows(basis[name])]);
  return { ...basis, points: kept.length, ...Object.fromEntries(arrays) };
}
