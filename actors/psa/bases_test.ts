import assert from "node:assert/strict";
import { unzipSync, zipSync } from "fflate";
import { crystalId } from "agaflow";
import { runActor } from "agaflow/testing";
import { readBasis, writeBasis } from "../../kernels/basis/file.ts";
import { npyHeader } from "../../kernels/basis/npy.ts";
import { nominalBasis } from "../../runtime/storage/nominal_basis.ts";
import { concat } from "../../tests/support/frames.ts";
import { mean, times } from "../../tests/support/numbers.ts";
import { Scratch } from "../../tests/support/run.ts";
import actor from "./mod.ts";
import { distance, hitsOf, placeOf, pulses, thinned } from "./pulses_test.ts";
import { segmentsOf } from "./segments.ts";

const basis = thinned(readBasis(await Deno.readFile(await nominalBasis("A")), "A"), (point) => point % 37 === 0);
const EVENTS = times(100, (index) => [[11 * index, 2000]]), input = pulses(basis, EVENTS);
const run = (path, options = {}, frames = input) =>
  runActor(actor, { input: frames, options: { basis: path, ...options } });
const raised = (mm) =>
  writeBasis({ ...basis, position: basis.position.map((value, at) => at % 3 === 2 ? value + mm : value) });

Deno.test("a folder gives each crystal its own basis, or else its shape's", async () => {
  using scratch = new Scratch({ "A.npz": raised(0), "01a.npz": raised(30), "B.npz": raised(60) });
  const from = (...names) =>
    concat(names.map((name) => pulses(basis, [EVENTS[5]], { crystal: crystalId(name) ?? 180 })));
  const { output } = await run(scratch.folder, { method: "full" }, from("00A", "01A", "59B", "02A"));
  assert.deepEqual(hitsOf(output).map(([{ z }]) => z - placeOf(basis, 55)[2]), [0, 30, 60, 0]);
  await assert.rejects(
    run(scratch.folder, { method: "full" }, from("00A", "04C")),
    /no basis for crystal 04C: no 04C.npz or C.npz/,
  );
  await assert.rejects(run(scratch.folder, { method: "full" }, from("none")), /crystal id 180 is not one of 0 to 179/);
  assert.equal(Object.keys(actor.memory({ basis: scratch.folder, method: "subspace" })).length, 4);
});

Deno.test("in a live run, a crystal's basis is read before its first frame, and a missing one is told of", async () => {
  using scratch = new Scratch({ "A.npz": raised(11) });
  async function toldBy(name, live) {
    const told = [], tell = (text) => told.push(text), options = { basis: scratch.folder, method: "full", noise: {} };
    await actor.start({ name, options, run: { live }, report: tell, warn: tell });
    return told;
  }
  assert.deepEqual([await toldBy("psa/01A", false), await toldBy("psa", true)], [[], []]);
  assert.deepEqual(await toldBy("psa/01A", true), ["reading A.npz"]);
  assert.match((await toldBy("psa/01B", true))[0], /no basis for crystal 01B/);
});

Deno.test("a file that changes is read anew", async () => {
  using scratch = new Scratch();
  const depths = [];
  for (const mm of [0, 7]) {
    scratch.write("b.npz", raised(mm));
    depths.push(hitsOf((await run(scratch.path("b.npz"), { method: "full" })).output)[0][0].z);
  }
  assert.equal(depths[1] - depths[0], 7);
});

Deno.test("a basis gives the same segments stored, compressed, or with numbers that must be converted", () => {
  const arrays = unzipSync(writeBasis(basis));
  const doubles = concat([
    npyHeader("f8", [basis.points, 3]),
    new Uint8Array(Float64Array.from(basis.position).buffer),
  ]);
  using scratch = new Scratch({
    stored: writeBasis(basis),
    compressed: zipSync(arrays, { level: 1 }),
    converted: zipSync({ ...arrays, "position.npy": doubles }, { level: 0 }),
  });
  for (const name of scratch.list()) {
    let segment = 0;
    for (const part of segmentsOf(scratch.path(name))) {
      assert.deepEqual(part, thinned(basis, (point) => basis.segment[point] === segment));
      segment++;
    }
    assert.equal(segment, 36);
  }
});

Deno.test("a basis of 5 ns steps, and one of a single point a segment, both serve", async () => {
  const { samples, signal } = basis;
  const finer = Int16Array.from({ length: 2 * signal.length }, (_, at) => {
    const early = at >> 1, late = at % 2 && (early + 1) % samples ? early + 1 : early;
    return (signal[early] + signal[late]) / 2;
  });
  const lone = thinned(basis, (point) => basis.segment[point] !== basis.segment[point - 1]);
  using scratch = new Scratch({
    usual: writeBasis(basis),
    finer: writeBasis({ ...basis, signal: finer, samples: 2 * samples, stepNs: 5, t0Sample: 2 * basis.t0Sample }),
    lone: writeBasis({ ...lone, trapping: undefined }),
  });
  for (const method of ["subspace", "adaptive"]) {
    const [usual, fine] = [await run(scratch.path("usual"), { method }), await run(scratch.path("finer"), { method })]
      .map(({ output }) => hitsOf(output).flat());
    assert.ok(
      mean(fine.map((hit, event) => distance(hit, ["x", "y", "z"].map((axis) => usual[event][axis]))), Number) < 0.1,
    );
    for (const [hit] of hitsOf((await run(scratch.path("lone"), { method })).output)) {
      assert.ok(distance(hit, placeOf(lone, hit.segment)) < 2);
      assert.deepEqual(hit.trapping.map(Math.abs), [0, 0, 0, 0]);
    }
  }
});

Deno.test("a broken basis is refused at the start, with its name and its fault", async () => {
  const whole = writeBasis(basis), middle = whole.length >> 1;
  const cases = [
    [new Uint8Array(), /is not a signal basis/],
    [input, /is not a signal basis/],
    [whole.subarray(0, middle), /cut off or damaged/],
    [whole.with(middle, ~whole[middle]), /checksum/],
    [writeBasis(thinned(basis, (point) => basis.segment[point] !== 2)), /no point in segment 2/],
    [writeBasis({ ...basis, segment: basis.segment.toReversed() }), /sorted by segment/],
    [writeBasis({ ...basis, position: basis.position.with(4, NaN) }), /position of point 1 holds NaN/],
    [writeBasis({ ...basis, scale: 1 }), /check scale/],
    [raised(1e20), /position of point 0 holds .* not within 200 mm/],
  ];
  using scratch = new Scratch();
  for (const [bytes, fault] of cases) {
    scratch.write("broken.npz", bytes);
    for (const method of ["subspace", "adaptive"]) {
      const message = new RegExp(`broken\\.npz.*${fault.source}`);
      await assert.rejects(run(scratch.path("broken.npz"), { method }, new Uint8Array()), {
        name: "InputError",
        message,
      });
    }
  }
});
