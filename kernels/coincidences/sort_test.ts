import assert from "node:assert/strict";
import fc from "fast-check";
import { BLOCK_QUANTITIES, blockOf } from "../../tests/support/cascades.ts";
import { damagedText, fuzz, fuzzing } from "../../tests/support/fuzz.ts";
import { seededRandom } from "../common/random.ts";
import { Sort } from "./sort.ts";
import { tallyFor } from "./tallies.ts";

const AXIS = { quantity: "gamma.energy", unit: "keV", from: 0, to: 1000, bins: 1000 };

const sortInto = (tally, conditions) =>
  new Sort({ gates: [], cuts: [], window: 10_000, ...conditions }, "gamma.energy", BLOCK_QUANTITIES, tally);

function fill(block, conditions, kind = "spectrum", continuum = undefined) {
  const tally = tallyFor(kind, AXIS, undefined, continuum);
  sortInto(tally, conditions).add(block);
  return tally.finish();
}

// Brute force. A line is [from, to, ...bands], and a gate a list of lines.
const inside = ([from, to], value) => value >= from && value < to;
const scaleOf = ([from, to, ...bands]) => bands.length && (to - from) / bands.reduce((sum, [a, b]) => sum + b - a, 0);
const written = (gate, unit) =>
  `${
    gate.map(([from, to, ...bands]) =>
      `${from}..${to}${bands.map(([a, b], i) => ` ${i ? "and" : "minus"} ${a}..${b}`).join("")}`
    ).join(" or ")
  } ${unit}`;

const canMeet = (gates, energies) =>
  gates.length === 0 ||
  energies.some((energy, i) =>
    gates[0].some((line) => inside(line, energy)) && canMeet(gates.slice(1), energies.toSpliced(i, 1))
  );

/** Tries every gamma ray of a side band as itself, as nothing, and as its line. */
function gateWeight(gates, energies, at = 0) {
  if (at === energies.length) return +canMeet(gates, energies);
  const asItIs = gateWeight(gates, energies, at + 1);
  const lines = [...new Set(gates.flat())].filter((line) => line.slice(2).some((band) => inside(band, energies[at])));
  const as = (energy) => gateWeight(gates, energies.with(at, energy), at + 1);
  return lines.reduce((sum, line) => sum - scaleOf(line) * (as(line[0]) - as(-1)), asItIs);
}

const subsets = (items, size) =>
  size === 0 ? [[]] : items.flatMap((item, i) => subsets(items.slice(i + 1), size - 1).map((rest) => [item, ...rest]));
const keyOf = (energies) => energies.toSorted((a, b) => a - b).join();

function bruteForce(events, size, gates, time, fromEvent) {
  const sums = new Map();
  for (const { gammas } of events) {
    for (const tuple of subsets(gammas, size)) {
      const origin = Math.min(...tuple.map(({ time }) => time));
      const within = (windows) => {
        const passes = ({ time: t }) =>
          !time || windows.some((window) => inside(window, fromEvent ? t : Math.abs(t - origin)));
        const others = gammas.filter((gamma) => !tuple.includes(gamma) && passes(gamma));
        return tuple.every(passes) ? gateWeight(gates, others.map(({ energy }) => energy)) : 0;
      };
      const prompt = within([time]), all = time ? within([time, ...time.slice(2)]) : prompt;
      const key = keyOf(tuple.map(({ energy }) => energy));
      sums.set(key, (sums.get(key) ?? 0) + prompt - (time ? scaleOf(time) : 0) * (all - prompt));
    }
  }
  return sums;
}

Deno.test("singles, pairs and triples have the weights of a brute-force count", () => {
  const [a, b, c] = [[2, 4, [4, 6], [0, 2]], [8, 9, [4, 7]], [10, 12]], overlapping = [11, 14];
  const gate = fc.subarray([a, b, c], { minLength: 1 });
  const gamma = fc.record({ energy: fc.nat(15), time: fc.constantFrom(0, 3, 9, 10, 14, 30, 45, 60, 200) });
  const inputs = fc.tuple(
    fc.array(fc.record({ gammas: fc.array(gamma, { maxLength: 7, size: "max" }) }), { minLength: 3, maxLength: 6 }),
    fc.constantFrom(1, 2, 3),
    fc.array(fc.oneof(gate, gate, fc.constant([overlapping])), { maxLength: 4 }),
    fc.constantFrom(undefined, [0, 10], [0, 10, [25, 50]], [0, 15, [20, 35], [40, 65]]),
    fc.boolean(),
  );
  let filled = 0;
  fc.assert(
    fc.property(inputs, ([events, size, gates, time, fromEvent]) => {
      const sums = new Map(), expected = bruteForce(events, size, gates, time, fromEvent);
      const add = (weights, bins, start, end, ...before) => {
        for (let i = start; i < end; i++) {
          const key = keyOf([bins[i], ...before].slice(0, size));
          sums.set(key, (sums.get(key) ?? 0) + weights[i]);
        }
      };
      sortInto({ takes: size, axis: AXIS, add }, {
        gates: gates.map((gate) => written(gate, "keV")),
        time: time && written([time], "ns"),
        reference: time && fromEvent ? "event" : undefined,
      }).add(blockOf(events));
      filled += +(sums.size > 0 && gates.length > 1);
      for (const key of new Set([...sums.keys(), ...expected.keys()])) {
        assert.ok(Math.abs((sums.get(key) ?? 0) - (expected.get(key) ?? 0)) < 1e-9, key);
      }
    }),
    fuzzing(600),
  );
  assert.ok(filled > 50);
});

// Two bands that share no line. Each gamma ray is seen whole half of the time, beside a flat background.
const BAND = [100, 200, 300, 400, 500, 600], OTHER_BAND = [150, 250, 350, 450, 550, 650];

function decay(random, lines, start, background) {
  const energies = lines.filter(() => random.between(0, 1) < 0.5).map((line) => line + 0.5);
  // A Poisson number, by the gaps between them.
  const gap = () => -Math.log(1 - random.between(0, 1)) * 1000 / background;
  for (let energy = gap(); energy < 1000; energy += gap()) energies.push(energy);
  return energies.map((energy) => ({
    energy,
    time: start + random.between(-4, 4),
    lines: energy % 1 === 0.5 && lines,
  }));
}

function assertNear({ counts, variances }, bin, truth) {
  assert.ok(Math.abs(counts[bin] - truth) <= 4 * Math.sqrt(variances[bin]), `${counts[bin]} at ${bin}, not ${truth}`);
}

const hasLines = ({ gammas }, ...wanted) => wanted.every((line) => gammas.some(({ energy }) => energy === line + 0.5));

Deno.test("a list of gates puts no spikes in a band, where unfolding would", () => {
  const random = seededRandom("spikes");
  const events = Array.from({ length: 20_000 }, () => ({ gammas: decay(random, BAND, 0, 1e-9) }));
  const list = "100..101 or 200..201 or 300..301 or 400..401 or 500..501 keV";
  const { counts } = fill(blockOf(events), { gates: [list, list] });
  for (const line of BAND) {
    const others = (event) => BAND.slice(0, 5).filter((other) => other !== line && hasLines(event, other)).length;
    const seen = events.filter((event) => hasLines(event, line) && others(event) >= 2);
    assert.equal(counts[line], seen.length);
    assert.ok(seen.reduce((sum, event) => sum + others(event) * (others(event) - 1) / 2, 0) > 2 * counts[line]);
  }
});

Deno.test("side bands leave the true cascade, even where background often falls in a gate", () => {
  const random = seededRandom("bands");
  const events = Array.from(
    { length: 40_000 },
    (_, i) => ({ gammas: decay(random, i % 2 ? BAND : OTHER_BAND, 0, 12) }),
  );
  const block = blockOf(events), list = "90..110 minus 700..740 or 190..210 minus 750..790 keV";
  const gates = [list, "290..310 minus 800..840 keV"];
  const raw = fill(block, { gates: gates.map((gate) => gate.replace(/ minus \S+/g, "")) }),
    net = fill(block, { gates });
  const gated = events.filter((event) => hasLines(event, 300) && (hasLines(event, 100) || hasLines(event, 200)));
  const flat = gated.length * 12 / 1000;
  assert.ok(raw.counts[450] > 800);
  for (const line of [400, 500, 600]) {
    assertNear(
      net,
      line,
      gated.filter((event) => hasLines(event, line)).length + flat,
    );
  }
  for (const line of OTHER_BAND) assertNear(net, line, flat);
});

Deno.test("random windows take off a second decay in the event", () => {
  const random = seededRandom("randoms");
  const events = Array.from({ length: 40_000 }, () => ({
    gammas: [...decay(random, BAND, 0, 1e-9), ...decay(random, OTHER_BAND, random.between(-300, 300), 1e-9)],
  }));
  const block = blockOf(events), time = "0..30 minus 100..220 ns";
  for (const lines of [[100], [100, 200], [100, 250]]) {
    const gates = lines.map((line) => `${line}..${line + 1} keV`), net = fill(block, { gates, time });
    assert.ok(fill(block, { gates, time: "-30..30 ns" }).counts[450] > 400);
    assertNear(net, 450, 0);
    assertNear(net, 400, lines.includes(250) ? 0 : events.filter((event) => hasLines(event, 400, ...lines)).length);
  }
  const { counts } = fill(block, { time }, "matrix");
  assert.ok(Math.abs(counts[100 * 1000 + 450]) < 150 && counts[100 * 1000 + 450] === counts[450 * 1000 + 100]);
  assert.equal(counts[400 * 1000 + 100], events.filter((event) => hasLines(event, 100, 400)).length);
  const differences = fill(block, {}, "times").counts;
  assert.ok(differences[2000] > 20 * differences[2150] && differences[2150] > 100 && differences[2400] === 0);
});

Deno.test("the continuum comes off a matrix, and its coincidences stay", () => {
  const random = seededRandom("continuum");
  const events = Array.from(
    { length: 40_000 },
    (_, i) => ({ gammas: decay(random, i % 2 ? BAND : OTHER_BAND, 0, 12) }),
  );
  const block = blockOf(events), [raw, net] = [undefined, 6].map((width) => fill(block, {}, "matrix", width).counts);
  const sum = (counts, row) => counts.subarray(1000 * row + 700, 1000 * row + 990).reduce((a, b) => a + b);
  for (const row of [100, 820]) assert.ok(Math.abs(sum(net, row)) < 0.06 * sum(raw, row), `${sum(net, row)}`);
  const truth = events.filter((event) => hasLines(event, 100, 400)).length;
  assert.ok(Math.abs(net[100 * 1000 + 400] / truth - 1) < 0.02);
});

Deno.test("a gate is read as people type it, or refused with the cause", () => {
  const block = blockOf([{ gammas: [{ energy: 101 }, { energy: 300 }] }, {
    gammas: [{ energy: 111 }, { energy: 300 }],
  }]);
  const variants = [
    "100..102 minus 110..114 keV",
    " 0.1 MeV to 0.102 MeV\tMINUS 110keV..114keV\r\n",
    "100 .. 102 keV minus 110..114",
  ];
  for (const gate of variants) assert.equal(fill(block, { gates: [gate] }).counts[300], 0.5, gate);
  const refused = [
    [{ gates: ["100..102"] }, /gate "100..102": 102 needs a unit/],
    [{ gates: ["100-102 keV"] }, /FROM\.\.TO/],
    [{ gates: ["102..100 keV"] }, /does not rise/],
    [{ gates: ["100..102 minus 101..110 keV"] }, /overlaps/],
    [{ gates: ["100..102 minus 110..114 keV", "101..103 keV"] }, /two gates overlap/],
    [{ gates: Array(5).fill("1..2 keV") }, /limit of 4/],
    [{ time: "0..20 minus 100..600 ns", window: 500 }, /span 600 ns, but events built within 500 ns hold only 500/],
    [{ time: "0..20 minus 100..600 ns", window: undefined }, /not known here: give it as "window"/],
    [{ time: "10..20 ns" }, /size of a time difference/],
    [{ reference: "event" }, /needs a time gate/],
    [{ cuts: ["gamma.tim in 0..1 ns"] }, /not stored\. Did you mean "gamma\.time"/],
    [{ cuts: ["gamma.time vs gamma.energy in (0, 0) (1 ns, 1 keV)"] }, /three corners/],
  ];
  for (const [conditions, message] of refused) assert.throws(() => fill(block, conditions), message);
});

Deno.test("any text of a gate or cut gives a result or an InputError", async () => {
  const block = blockOf([{ gammas: [{ energy: 101 }, { energy: 300 }] }]);
  await fuzz(
    damagedText("100 .. 102 minus 110 .. 114 and 90 to 95 or 1 .. 2 MeV"),
    (gate) => fill(block, { gates: [gate] }),
  );
  await fuzz(damagedText("0 .. 20 minus 100 .. 400 ns"), (time) => fill(block, { time }));
  const polygon = "gamma.time vs gamma.energy in ( 0 , 0 ) ( 5 ns , 0 ) ( 0 , 1 MeV )";
  await fuzz(damagedText(polygon), (cut) => fill(block, { cuts: [cut] }));
});
