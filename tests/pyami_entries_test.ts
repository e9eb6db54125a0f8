import assert from "node:assert/strict";
import fc from "fast-check";
import { Batch, Catalogue, ccrystal, crystal, eventPsa, psa } from "agaflow";
import { makeFrames } from "agaflow/testing";
import { EntryList } from "../runtime/monitor/entries/list.ts";
import { bind } from "../runtime/monitor/entries/request.ts";
import { Streams } from "../runtime/monitor/entries/streams.ts";
import { Tally } from "../runtime/monitor/entries/tally.ts";
import { Columns } from "../runtime/sdk/columns.ts";
import { parseFilter } from "../runtime/sdk/filter.ts";
import { named } from "../runtime/sdk/manifest.ts";
import { readVariable } from "../runtime/sdk/variable.ts";
import { Scratch } from "./support/run.ts";

const catalogue = new Catalogue(), columns = new Columns(catalogue);
const variable = (name) => readVariable(name, named(catalogue.types));
const ENERGY = variable("core.energy");

function batchOf(write) {
  const batch = new Batch(makeFrames(write).buffer);
  while (batch.length < batch.bytes.length) batch.commit(0, 0);
  return batch;
}

/** One crystal event for each item, which has the values of its fields. */
const crystals = (items) => batchOf((out) => items.forEach((item) => Object.assign(out.create(psa), item)));
const energies = (values) => crystals(values.map((coreEnergy) => ({ coreEnergy })));

/** Each thread is a list of batches. */
function resultOf(spec, ...threads) {
  const total = new Tally([spec]);
  for (const batches of threads) {
    const tally = new Tally([spec]);
    for (const batch of batches) columns.load(batch), tally.fill(columns, 0, []);
    total.add(structuredClone(tally.state()));
  }
  return total.results()[0];
}

Deno.test("a filter is read as clients write it", () => {
  const parse = (text) => parseFilter(text, String), term = (low, name, high) => ({ low, name, high });
  assert.equal(parse(" "), undefined);
  assert.deepEqual(parse("((( -inf < Xcs-0|Ipimb-1:CH1 < 1e+20 )))"), term(-Infinity, "Xcs-0|Ipimb-1:CH1", 1e20));
  assert.deepEqual(parse("((-.5<a<0.100000)&(1e-05<b<2.) & (0<c<+Inf))|(0.1<DAQ:EVR:Evt162<2)"), {
    operator: "|",
    parts: [
      { operator: "&", parts: [term(-0.5, "a", 0.1), term(1e-5, "b", 2), term(0, "c", Infinity)] },
      term(0.1, "DAQ:EVR:Evt162", 2),
    ],
  });
});

Deno.test("a bad filter is refused with its position", () => {
  for (
    const [text, position, fault] of [
      ["(0<a<1)&(0<b<1)|(0<c<1)", 16, "are mixed"],
      ["(0<a<1)&&(0<b<1)", 9, 'expected "("'],
      ["(0<a<1)(0<b<1)", 8, "expected & or |"],
      ["0<a<1&0<b<1", 6, "to join terms"],
      ["((0<a<1)&(0<b<1)", 1, "never closed"],
      ["(0<a<1))", 8, "closes nothing"],
      ["(0<a<1)&", 9, "its end"],
      ["0<a", 4, 'expected "<"'],
      ["a<1", 1, "expected a number"],
      ["0<a<1,5", 5, "expected a number"],
      ["nan<a<1", 1, "expected a number"],
      ["0<a<", 5, "expected a number"],
      ["()", 2, "expected a number"],
      [" 2<a<1", 2, "2 is above 1"],
      ["(".repeat(3000), 33, "limit of 32"],
    ]
  ) {
    assert.throws(
      () => parseFilter(text, String),
      ({ message }) => message.includes(`position ${position} `) && message.includes(fault),
      text,
    );
  }
});

Deno.test("a term holds both its ends and is true for any of an event's values, at any depth of a filter", () => {
  const small = fc.integer({ min: 0, max: 9 });
  const { filter } = fc.letrec((tie) => ({
    filter: fc.oneof(
      { maxDepth: 3 },
      fc.tuple(small, small).map(([low, width]) => ({
        text: `${low}<core.energy<${low + width % 3}`,
        passes: (event) => event.some((value) => value >= low && value <= low + width % 3),
      })),
      fc.tuple(fc.constantFrom("&", "|"), fc.array(tie("filter"), { minLength: 1, maxLength: 4 })).map((
        [operator, parts],
      ) => ({
        text: parts.map(({ text }) => `(${text})`).join(operator),
        passes: (event) => parts[operator === "&" ? "every" : "some"](({ passes }) => passes(event)),
      })),
    ),
  }));
  fc.assert(fc.property(filter, fc.array(fc.array(fc.oneof(small, fc.constant(NaN)))), ({ text, passes }, events) => {
    const like = energies([0]).view(0, new psa.View());
    columns.load(batchOf((out) => {
      for (const event of events) {
        out.open(eventPsa, like);
        for (const value of event) out.create(psa).coreEnergy = value;
        out.close();
      }
    }));
    const mask = columns.passing(parseFilter(text, variable));
    assert.deepEqual(events.map((_, event) => mask[event] === 1), events.map(passes));
  }));
});

Deno.test("rms is the spread about the mean, also about a large one and across threads", () => {
  const small = resultOf({ type: "Scalar", y: ENERGY }, [energies([1, NaN]), energies([]), energies([2])], [
    energies([Infinity, 3, 4]),
  ]);
  assert.deepEqual([small.entries, small.mean, small.rms.toFixed(6)], [4, 2.5, "1.118034"]);
  const numbered = (...numbers) => [crystals(numbers.map((number) => ({ eventNumber: 4e9 + number })))];
  const { mean, rms } = resultOf({ type: "Scalar", y: variable("EventId") }, numbered(1, 2, 3), numbered(4));
  assert.deepEqual([mean, rms.toFixed(6)], [4e9 + 2.5, "1.118034"]);
});

Deno.test("a histogram's bins hold their lower edges", () => {
  const spec = { type: "TH1F", y: ENERGY, bins: 4, low: 0, high: 4 };
  const { uflow, data, oflow } = resultOf(spec, [energies([-1, 0, 0.99, NaN])], [energies([1, 4, Infinity])]);
  assert.deepEqual([uflow, data, oflow], [1, [2, 1, 0, 0], 2]);
});

/** The definition: a bin for each of the values that came last, and an evicted one starts afresh. */
function plainScan(xs, nbins) {
  const counts = new Map();
  for (const x of xs) {
    const count = counts.get(x) ?? 0;
    counts.delete(x), counts.set(x, count + 1);
    if (counts.size > nbins) counts.delete(counts.keys().next().value);
  }
  return [...counts];
}

Deno.test("a scan does not depend on the batches, nor on the threads if no evicted value returns", () => {
  const lists = fc.array(fc.array(fc.integer({ min: 0, max: 11 }), { size: "medium" }));
  fc.assert(
    fc.property(lists, fc.integer({ min: 1, max: 12 }), fc.nat(2), (written, bins, order) => {
      const rising = written.flat().sort((a, b) => a - b);
      const cuts = written.map((xs) =>
        order === 0 ? xs : order === 1 ? xs.sort((a, b) => a - b) : rising.splice(0, xs.length)
      );
      let timestamp = 0;
      const batches = cuts.map((xs) => crystals(xs.map((x) => ({ crystal: x, timestamp: timestamp++ }))));
      const scanOf = (...threads) => {
        const { xbins, yentries, current } = resultOf(
          { type: "Scan", y: ENERGY, x: variable("crystal.id"), bins },
          ...threads,
        );
        return xbins.slice(0, current + 1).map((x, bin) => [x, yentries[bin]]).filter(([, count]) => count > 0);
      };
      const expected = plainScan(cuts.flat(), bins);
      assert.deepEqual(scanOf(batches), expected);
      if (order < 2 && new Set(cuts.flat()).size > bins) return;
      assert.deepEqual(
        scanOf(...[2, 0, 1].map((thread) => batches.filter((_, batch) => batch % 3 === thread))),
        expected,
      );
    }),
    { numRuns: 300 },
  );
});

Deno.test("a waveform is the mean of all traces or of the last whole block, and of one length", () => {
  const traces = (values, samples = 2) =>
    batchOf((out) =>
      values.forEach((value) =>
        Object.assign(out.create(ccrystal, samples), { crystal: value < 0 ? 4 : 5, timestamp: Math.abs(value) })
          .segment(7).setSample(1, value)
      )
    );
  const spec = { type: "Waveform", frames: ccrystal.id, crystal: 5, channel: 7 };
  const batches = [traces([1, -9]), traces([2, 3, 4, 5, 6, 7, 8])],
    mean = (block, ...threads) => {
      const { entries, data } = resultOf({ ...spec, block }, ...threads);
      return [entries, ...data];
    };
  assert.deepEqual([0, 1, 3, 9].map((block) => mean(block, batches)), [[8, 0, 4.5], [1, 0, 8], [3, 0, 5], [0]]);
  assert.deepEqual(mean(1, [batches[1]], [batches[0]]), [1, 0, 8]);
  assert.throws(() => mean(0, batches, [traces([1], 3)]), /changed their length/);
});

async function sourcesIn(actors) {
  using scratch = new Scratch();
  const streams = new Streams((await scratch.plan(`actors:\n${actors}`)).nodes);
  return (...names) => bind(names.map((name) => ({ type: "Scalar", name, filter: "" })), streams).stream.name;
}

Deno.test("a list reads the last actor that gives all its variables, ahead of the level-3 filter", async () => {
  const sourceOf = await sourcesIn(`
  boards: { use: simulator }
  pre:    { use: preprocess, each: 00A..00C, from: boards, calibration: simulated }
  psa:    { use: psa, each: 00A..00C, from: pre, basis: nominal }
  build:  { use: event-builder, from: psa }
  l3t:    { use: l3t, from: build }
  track:  { use: tracking, from: l3t }
  save:   { use: adf-writer, from: track, file: out.adf }`);
  const names = ["core.amplitude", "segment.energy", "core.energy", "EventId", "gamma.energy", "l3t.pass"];
  assert.deepEqual(names.map((name) => sourceOf(name)), ["boards", "pre", "build", "build", "track", "track"]);
  assert.equal(sourceOf("core.energy", "segment.energy"), "pre");
  assert.equal(sourceOf("data:ccrystal:core.energy"), "pre");
  assert.equal(sourceOf("hit.x", "psa/00B:data:psa:core.energy"), "psa/00B");
  assert.throws(() => sourceOf("segment.energy", "gamma.energy"), /segment.energy comes from pre; gamma.energy comes/);
  assert.throws(() => sourceOf("psa:gamma.energy"), /psa does not give gamma.energy; it comes from track/);
  assert.throws(() => sourceOf("save:hit.x"), /no actor called "save" gives frames/);
});

Deno.test("actors that get the same events are never added up, and part of an each does not stand for all", async () => {
  const twice = await sourcesIn(`
  boards: { use: simulator, emit: hits }
  build:  { use: event-builder, from: boards }
  track:  { use: tracking, each: [one, two], from: build }
  save:   { use: adf-writer, each: [one, two], from: track, file: "\${each}.adf" }`);
  assert.throws(() => twice("gamma.energy"), /several actors .* track\/one, track\/two/);
  assert.throws(() => twice("track:gamma.energy"), /all of track get the same events/);
  assert.equal(twice("track/two:gamma.energy"), "track/two");
  const part = await sourcesIn(`
  boards: { use: board, each: 00A..00B, crystal: "\${each}" }
  gate:   { use: core-gate, from: boards/00A }
  save:   { use: adf-writer, from: [gate, boards/00B], file: out.adf }`);
  assert.throws(() => part("core.energy"), /several actors .* boards, gate/);
});

Deno.test("an entry fails rather than leave out a silent thread, or count a value from two types of frame", async () => {
  using scratch = new Scratch();
  const { nodes } = await scratch.plan({
    boards: { use: "simulator" },
    save: { use: "adf-writer", from: "boards", file: "out.adf" },
  });
  const list = new EntryList([{ type: "Scalar", name: "crystal.id", filter: "" }], new Streams(nodes));
  const part = (type) => ({ ...new Tally(list.binding.specs).state(), seen: new Set([type.id]) });
  let answer = { replies: [part(psa)], partial: false };
  await list.join({ ask: () => Promise.resolve(answer) });
  assert.equal((await list.read(0)).source, "boards");
  answer = { replies: [part(psa)], partial: true };
  await assert.rejects(list.read(0), /a thread of boards has not answered/);
  answer = { replies: [part(psa), part(crystal)], partial: false };
  await assert.rejects(list.read(0), /both data:crystal and data:psa frames hold crystal.id/);
  await list.leave();
  await assert.rejects(list.read(0), /not right until it is cleared/);
  await list.clear();
  assert.equal((await list.read(0)).results[0].entries, 0);
});
