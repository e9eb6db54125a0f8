import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import { ccrystal, layout, psa, truth } from "agaflow";
import { framesOf, runActor } from "agaflow/testing";
import { readBasis } from "../../kernels/basis/file.ts";
import { seededRandom } from "../../kernels/common/random.ts";
import { measureNoise } from "../../kernels/psa/noise.ts";
import { nominalBasis } from "../../runtime/storage/nominal_basis.ts";
import { concat } from "../../tests/support/frames.ts";
import { mean, near, times } from "../../tests/support/numbers.ts";
import { lacksShared, sharedPath } from "../../tests/support/shared.ts";
import preprocess from "../preprocess/mod.ts";
import simulator from "../simulator/mod.ts";
import actor from "./mod.ts";
import { changed, distance, hitsOf, placeOf, pulses } from "./pulses_test.ts";

const basis = readBasis(await Deno.readFile(await nominalBasis("A")), "A");
const run = (input, options = {}, batchBytes = undefined) =>
  runActor(actor, { input, options: { basis: "nominal", ...options }, batchBytes });
const analyse = async (input, options) => hitsOf((await run(input, options)).output);

const random = seededRandom("events");
const pointWhere = (wanted = (_point) => true) => {
  while (true) {
    const point = Math.floor(random.between(0, basis.points));
    if (wanted(point)) return point;
  }
};
const apart = (a, b) => Math.hypot(...placeOf(basis, a).map((value, axis) => value - placeOf(basis, b)[axis]));

const LONE = times(600, () => [[pointWhere(), 600]]);
const SCATTERED = times(600, () => {
  const first = pointWhere(),
    isNext = (point) => basis.segment[point] !== basis.segment[first] && apart(point, first) < 25;
  return [[first, random.between(300, 900)], [pointWhere(isNext), random.between(60, 300)]];
});
const MIXED = [...LONE, ...SCATTERED], mixed = pulses(basis, MIXED);

/** Each hit with its distance from the truth. Hits come by falling energy, as the events' deposits do. */
const scored = (hits, events) =>
  hits.flatMap((found, event) =>
    found.map((hit, rank) => ({ ...hit, error: distance(hit, placeOf(basis, events[event][rank][0])) }))
  );
const meanError = async (input, events, options) =>
  mean(scored(await analyse(input, options), events), (hit) => hit.error);

Deno.test("a frame keeps its key and cores, and gets a hit for each segment over the threshold", async () => {
  const points = [3, 20, 31].map((segment) => pointWhere((point) => basis.segment[point] === segment));
  const input = changed(
    pulses(basis, [[], [[points[0], 90], [points[1], 400], [points[2], 8]]], { crystal: 3 }),
    (frame) => {
      Object.assign(frame, { crystalStatus: 77, eventNumber: 2 ** 32 - 1 });
      frame.data.setBigUint64(frame.offset + layout.KEY_TIMESTAMP, 2n ** 60n + 1n, true);
      Object.assign(frame.core(1), { energy: 123.5, time: 9.25 });
    },
  );
  for (const method of ["subspace", "adaptive"]) {
    const [empty, frame] = framesOf((await run(input, { method })).output, psa),
      { hits, ...head } = psa.describe(frame);
    assert.equal(empty.hitCount, 0);
    assert.deepEqual([frame.eventNumber, frame.exactTimestamp], [2 ** 32 - 1, 2n ** 60n + 1n]);
    assert.deepEqual(head, {
      ...{
        crystal: 3,
        crystalStatus: 77,
        coreEnergy: 498,
        lowGainCoreEnergy: 123.5,
        coreTime: 8,
        lowGainCoreTime: 9.25,
      },
      psaStatus: method === "subspace" ? layout.PSA_STATUS_RATED : 0,
    });
    assert.deepEqual(hits.map(({ segment, crystal, energy }) => [segment, crystal, energy]), [[20, 3, 400], [
      3,
      3,
      90,
    ]]);
    assert.equal((await analyse(input, { method, threshold: "5 keV" }))[1].length, 3);
  }
});

Deno.test("the classic searches find the very grid point of a clean signal, with each exponent", async () => {
  const events = times(40, () => [[pointWhere(), 4000]]), input = pulses(basis, events, { sigma: 0 });
  for (const exponent of ["2", "1", "1/2", "1/4"]) {
    const hits = scored(await analyse(input, { method: "full", exponent }), events);
    assert.deepEqual(hits.filter(({ error }) => error > 0), []);
    assert.deepEqual(hits[0].trapping, [...basis.trapping.subarray(4 * events[0][0][0]).subarray(0, 4)]);
    assert.ok(await meanError(input, events, { method: "adaptive", exponent }) < 1);
  }
  await assert.rejects(run(input, { exponent: "2" }), /exponent needs method adaptive or full/);
  await assert.rejects(run(input, { method: "full", split_hits: true }), /split_hits needs method subspace/);
});

Deno.test("hits carry the trapping sensitivities of where they are", async () => {
  const hits = (await analyse(mixed)).slice(0, LONE.length).flat();
  for (const term of [0, 1, 2, 3]) {
    const truths = LONE.map(([[point]]) => basis.trapping[4 * point + term]), usual = mean(truths, (value) => value);
    const miss = mean(hits.map((hit, event) => hit.trapping[term] - truths[event]), Math.abs);
    assert.ok(miss < 0.25 * mean(truths, (value) => Math.abs(value - usual)), `term ${term} is off by ${miss}`);
  }
});

Deno.test("the start time is fitted, so a core's time that is 10 ns off costs under 10 %", async () => {
  const usual = await meanError(mixed, MIXED);
  for (const shift of [-1, 1]) {
    const hits = scored(await analyse(changed(mixed, (frame) => frame.core(0).time += shift)), MIXED);
    assert.ok(mean(hits, (hit) => hit.error) < 1.1 * usual);
    near(mean(hits, (hit) => hit.time), 8, 0.35, "fitted start");
  }
});

Deno.test("traces of any length are aligned by the core's time", async () => {
  const events = LONE.slice(0, 250);
  for (const method of ["subspace", "adaptive"]) {
    const usual = await meanError(pulses(basis, events), events, { method });
    for (const [samples, start] of [[100, 40.4], [301, 250.7], [44, 0.5]]) {
      const error = await meanError(pulses(basis, events, { samples, start }), events, {
        method,
        noise: { sigma: "3 keV" },
      });
      assert.ok(error < 1.2 * usual + 0.1, `${method}, ${samples} samples: ${error} mm against ${usual}`);
    }
  }
});

Deno.test("a frame whose traces miss the signal is rejected and counted", async () => {
  const times = [8, -0.5, 37, 1e30, -1e30];
  const { account } = await run(
    changed(pulses(basis, LONE.slice(0, 5)), (frame, index) => frame.core(0).time = times[index]),
  );
  assert.deepEqual([account.created, { ...account.rejected }], [1, { "core's time outside the traces": 4 }]);
});

Deno.test("the noise is measured, so uncertainty and misfit hold at any level of it", async () => {
  for (const noise of [{ sigma: 1.5, correlation: 0 }, { sigma: 7, correlation: 0.7 }]) {
    const events = MIXED.slice(300, 900), input = pulses(basis, events, noise);
    const measured = measureNoise(framesOf(input, ccrystal), []), hits = scored(await analyse(input), events);
    near(measured.sigma, noise.sigma, 0.05 * noise.sigma, "sigma");
    near(measured.correlation, noise.correlation, 0.03, "correlation");
    // These signals fit their basis better than real ones are expected to.
    near(mean(hits, (hit) => hit.misfit), 0.85, 0.3, "misfit");
    near(mean(hits, (hit) => hit.error) / mean(hits, (hit) => hit.uncertainty), 0.9, 0.2, "error / uncertainty");
  }
  const told = (await analyse(mixed, { noise: { sigma: "12 keV" } })).flat();
  assert.ok(mean(told, (hit) => hit.misfit) < 0.3);
  assert.match((await run(pulses(basis, LONE.slice(0, 9), { start: 2 }))).warnings[0], /too little baseline/);
});

Deno.test("a signal that no hit explains shows in the misfit", async () => {
  const ringing = changed(pulses(basis, LONE.slice(0, 100)), (frame) => {
    for (let index = 0; index < layout.SEGMENTS; index++) {
      const segment = frame.segment(index);
      for (let at = 10; at < 56; at++) segment.setSample(at, segment.sample(at) + 30 * Math.sin(at / 2 + index));
    }
  });
  assert.ok(mean((await analyse(ringing)).flat(), (hit) => hit.misfit > 3) > 0.9);
});

Deno.test("a dead segment's trace plays no part, whether the frames or the option name it", async () => {
  const DEAD = 14, isNear = (point) => [8, 13, 14, 15, 20].includes(basis.segment[point]);
  const events = times(300, () => [[pointWhere(isNear), 600]]), sound = pulses(basis, events);
  const broken = (value, status) =>
    changed(sound, (frame) => {
      frame.segment(DEAD).status = status;
      for (let sample = 0; sample < 56; sample++) frame.segment(DEAD).setSample(sample, value);
    });
  for (const method of ["subspace", "adaptive"]) {
    const marked = await analyse(broken(0, layout.CHANNEL_DEAD), { method });
    assert.deepEqual(await analyse(broken(-9999, 0), { method, dead_segments: [DEAD] }), marked);
    const error = mean(scored(marked, events), (hit) => hit.error);
    assert.ok(error < 0.6 * await meanError(broken(0, 0), events, { method }));
    assert.ok(error < 2.5, `${method}: ${error} mm`);
  }
});

Deno.test("hits pile neither on grid points nor in the middles of segments", async () => {
  const events = times(4000, () => [[pointWhere(), 80]]), hits = (await analyse(pulses(basis, events))).flat();
  const offGrid = (value, axis) => Math.abs((value - basis.position[axis] + 201) % 2 - 1);
  // A ball of 0.5 mm fills 6.5 % of a cell. The true places are all grid points, so some more are found there.
  near(mean(hits, ({ x, y, z }) => Math.hypot(...[x, y, z].map(offGrid)) < 0.5), 0.065, 0.02, "share near grid points");

  const middles = times(layout.SEGMENTS, (segment) => {
    const places = [...basis.segment.keys()].filter((point) => basis.segment[point] === segment).map((point) =>
      placeOf(basis, point)
    );
    return [0, 1, 2].map((axis) => mean(places, (place) => place[axis]));
  });
  const truths = events.map(([[point]]) => {
    const [x, y, z] = placeOf(basis, point);
    return { x, y, z, segment: basis.segment[point] };
  });
  const isCentral = (hit) => distance(hit, middles[hit.segment]) < 4.5;
  near(mean(hits, isCentral) / mean(truths, isCentral), 1, 0.25, "density in the middle");
});

Deno.test("split_hits resolves two interactions in a segment, and leaves one alone", async () => {
  const radius = (point) => Math.hypot(...placeOf(basis, point).slice(0, 2));
  const events = times(200, () => {
    const outer = pointWhere((point) => radius(point) > 28);
    return [[outer, 650], [
      pointWhere((point) => basis.segment[point] === basis.segment[outer] && radius(point) < 20),
      350,
    ]];
  });
  const found = await analyse(pulses(basis, events), { split_hits: true });
  const split = events.flatMap((deposits, event) => found[event].length === 2 ? [[found[event], deposits]] : []);
  assert.ok(split.length > 150, `${split.length} were split`);
  for (const [[major, minor]] of split) near(major.energy + minor.energy, 1000, 1e-3, "energy");
  near(mean(split, ([[major]]) => major.energy), 650, 30, "the greater energy");
  for (const rank of [0, 1]) {
    const error = mean(split, ([hits, deposits]) => distance(hits[rank], placeOf(basis, deposits[rank][0])));
    near(error / mean(split, ([hits]) => hits[rank].uncertainty), 1, 0.35, `error of ${error} mm / uncertainty`);
    assert.ok(error < 5);
  }
  assert.ok(mean(await analyse(pulses(basis, LONE), { split_hits: true }), (hits) => hits.length > 1) < 0.01);
});

Deno.test("absurd frames give finite hits inside the crystal", async () => {
  const pick = (values) => values[Math.floor(random.between(0, values.length))];
  const input = concat(
    [20, 21, 56, 100].map((samples) =>
      changed(pulses(basis, times(30, () => []), { samples }), (frame, event) => {
        frame.core(0).time = pick([0, samples - 20, random.between(0, samples - 20)]);
        for (let index = 0; index < layout.SEGMENTS; index++) {
          const segment = frame.segment(index), levels = pick([[0], [32767], [-32768, 32767], [-500, 0, 900]]);
          segment.energy = event % 3 === 0 || random.between(0, 1) < 0.1
            ? pick([1e-40, 0.5, 11, 3e4, 3e38])
            : pick([0, -3e38]);
          segment.status = +(random.between(0, 1) < pick([0, 0.2]) || event % 7 === 0);
          for (let sample = 0; sample < samples; sample++) segment.setSample(sample, pick(levels));
        }
      })
    ),
  );
  for (const options of [{}, { split_hits: true }, { noise: { sigma: 0 } }, { method: "adaptive", exponent: "2" }]) {
    const frames = await analyse(input, { threshold: 0, ...options });
    assert.equal(frames.length, 120);
    assert.ok(frames[0].length >= 36);
    for (const { x, y, z, energy, time, trapping } of frames.flat()) {
      assert.ok(Math.hypot(x, y) < 58 && z > -1 && z < 92, `a hit at ${[x, y, z]}`);
      assert.ok([energy, time, ...trapping].every(Number.isFinite));
    }
  }
});

Deno.test("a frame's hits depend neither on the batch nor on the frames around it", async () => {
  const options = { noise: { sigma: "3 keV", correlation: 0.5 }, split_hits: true, dead_segments: [9] };
  const input = changed(mixed, (frame, index) => frame.core(0).time += index % 5 - 2);
  const { output } = await run(input, options), backwards = framesOf(input, ccrystal).reverse();
  assert.deepEqual((await run(input, options, 10_000)).output, output);
  const reversed = concat(backwards.map(({ offset, length }) => input.subarray(offset, offset + length)));
  assert.deepEqual((await analyse(reversed, options)).reverse(), hitsOf(output));
});

/** Each hit with its distance from `truthOf(frame, segment)`, where that is known. */
async function scoredOn(input, options, truthOf) {
  return framesOf((await run(input, options)).output, psa).flatMap((frame) =>
    psa.describe(frame).hits.flatMap((hit) => {
      const place = truthOf(frame, hit.segment);
      return place ? { ...hit, error: distance(hit, place) } : [];
    })
  );
}
const errorOn = async (...trial) => mean(await scoredOn(...trial), (hit) => hit.error);

Deno.test("on simulated crystals of each shape, the error is under 0.7 of adaptive's, and as stated", async () => {
  for (const crystals of ["03A", "07B", "11C"]) {
    const options = { crystals, source: ["344 keV", "1332 keV"], decays: 40_000, truth: true, seed: 5 };
    const raw = (await runActor(simulator, { options })).output;
    const input = (await runActor(preprocess, { input: raw, options: { calibration: "simulated" } })).output;
    const decays = new Map(framesOf(input, truth).map((decay) => [decay.eventNumber, decay]));
    const truthOf = ({ eventNumber }, segment) => {
      const deposits = truth.describe(decays.get(eventNumber)).deposits.filter((deposit) =>
        deposit.segment === segment
      );
      const centre = (axis) => mean(deposits, (one) => one[axis] * one.energy) / mean(deposits, (one) => one.energy);
      return deposits.length > 0 && ["x", "y", "z"].map(centre);
    };
    const hits = (await scoredOn(input, {}, truthOf)).sort((a, b) => a.uncertainty - b.uncertainty);
    const ratio = mean(hits, (hit) => hit.error) / await errorOn(input, { method: "adaptive" }, truthOf);
    assert.ok(ratio < 0.7, `${crystals}: ${ratio}`);
    for (const third of [0, 1, 2]) {
      const some = hits.slice(hits.length * third / 3, hits.length * (third + 1) / 3);
      near(mean(some, (hit) => hit.error) / mean(some, (hit) => hit.uncertainty), 1, 0.25, "error / uncertainty");
    }
  }
});

Deno.test("on an independent solver's signals, adaptive matches the native search and subspace beats it", {
  ignore: lacksShared,
}, async () => {
  const NATIVE_MM = 4.53, read = (name) => gunzipSync(Deno.readFileSync(sharedPath(`data/psa/realistic.${name}.gz`)));
  const [names, ...rows] = read("truth.csv").toString().trim().split(/\r?\n/).map((line) => line.split(","));
  const columns = ["timestamp", "segment", "x", "y", "z"].map((name) => names.indexOf(name));
  const places = new Map(
    rows.map((row) => columns.map((column) => +row[column])).map((
      [at, segment, ...place],
    ) => [`${at} ${segment}`, place]),
  );
  const error = (method) =>
    errorOn(
      read("adf"),
      { method, basis: sharedPath("data/psa/basis.npz") },
      (frame, segment) => places.get(`${frame.timestamp} ${segment}`),
    );
  near(await error("adaptive") / NATIVE_MM, 1, 0.03, "adaptive");
  assert.ok(await error("subspace") < 0.7 * NATIVE_MM);
});
