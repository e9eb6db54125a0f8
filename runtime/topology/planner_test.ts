import assert from "node:assert/strict";
import { join } from "node:path";
import { ccrystal } from "agaflow";
import { makeFrames } from "agaflow/testing";
import { composite, EVENT_PSA, psaFrame } from "../../tests/support/frames.ts";
import { library, Scratch } from "../../tests/support/run.ts";
import { makePlan } from "./planner.ts";

const FILES = { "in.adf": psaFrame(1), "events.adf": composite(EVENT_PSA, 1, [psaFrame(1)]) };
const READ = "actors:\n  read: { use: adf-reader, files: in.adf }\n";
const SAVE = (from) => `  save: { use: adf-writer, from: ${from}, file: out.adf }\n`;
const between = (actor) => `${READ}  mid: { from: read, ${actor} }\n${SAVE("mid")}`;

Deno.test("vars, each and units make a plan", async () => {
  using scratch = new Scratch({
    "Data/00A/t_1.adf": psaFrame(1),
    "Data/00B/t_10.adf": psaFrame(1),
    "Data/00B/t_9.adf": psaFrame(1),
  });
  const { nodes, outputs } = await scratch.plan(`
    vars: { data: ./Data, crystals: [00A, 00b], pattern: "\${data}/\${each}/t_*.adf" }
    actors:
      save:  { use: adf-writer, from: build, file: "cost$$.adf" }
      read:  { use: adf-reader, each: $crystals, files: $pattern }
      gate:  { use: core-gate, each: $crystals, from: read, threshold: 0.07 MeV }
      build: { use: event-builder, from: gate, window: 1.5us, offsets: { gate: 2 ticks, gate/00B: -1 us } }
  `);
  const byName = Object.fromEntries(nodes.map((node) => [node.name, node]));
  assert.deepEqual(nodes.map(({ name, inputs }) => [name, inputs]), [
    ["read/00A", []],
    ["read/00B", []],
    ["gate/00A", [0]],
    ["gate/00B", [1]],
    ["build", [2, 3]],
    ["save", [4]],
  ]);
  assert.deepEqual(
    byName["read/00B"].options.files,
    ["t_9.adf", "t_10.adf"].map((name) => scratch.path(`Data/00B/${name}`)),
  );
  assert.equal(byName["gate/00A"].options.threshold, 70);
  assert.deepEqual([byName.build.options.window, byName.build.options.offsets], [1500, [20, -1000]]);
  assert.deepEqual(outputs, [scratch.path("cost$.adf")]);
});

Deno.test("paths start from the file, those of --set from the working folder, and outputs from --out", async () => {
  const topology = `vars: { data: ., more: a.adf }
actors:
  read: { use: adf-reader, files: ["\${data}/a.adf", $more] }
  build: { use: event-builder, from: read }
${SAVE("build")}`;
  using scratch = new Scratch({ "conf/t.yaml": topology, "conf/a.adf": "", "d $x #1: y/a.adf": "" });
  const sets = [
    "data=d $x #1: y",
    "build.mandatory=[data:psa, FA0201A0]",
    "build.offsets.read=1 us",
    "save.file=x=y.adf",
  ];
  const { nodes } = await makePlan({ file: "conf/t.yaml", sets, out: "o", workingFolder: scratch.folder }, library);
  assert.deepEqual(nodes[0].options.files, [scratch.path("d $x #1: y/a.adf"), scratch.path("conf/a.adf")]);
  assert.deepEqual([nodes[1].options.mandatory, nodes[1].options.offsets], [[0xfa010102, 0xfa0201a0], [1000]]);
  assert.equal(nodes[2].options.file, join(scratch.folder, "o", "x=y.adf"));
});

Deno.test("a file as Windows saves it, JSON, and anchors all give the same plan", async () => {
  using scratch = new Scratch(FILES);
  const clean = between("use: core-gate, threshold: 80 keV");
  const options = async (text) => (await scratch.plan(text)).nodes.map((node) => node.options);
  const json = {
    read: { use: "adf-reader", files: "in.adf", chain: false },
    mid: { use: "core-gate", from: "read", threshold: "80keV" },
    save: { use: "adf-writer", from: ["mid"], file: "out.adf" },
  };
  const anchored = `vars: { gate: &gate { use: core-gate, threshold: 1 keV } }\n${
    between("<<: *gate, threshold: 80\u00a0keV")
  }`;
  for (const variant of [`\ufeff${clean.replaceAll("\n", " \r\n").trimEnd()}`, json, anchored]) {
    assert.deepEqual(await options(variant), await options(clean));
  }
});

const REFUSALS = {
  "a misspelt option": [
    between("use: core-gate, treshold: 1 keV"),
    /^t\.yaml:3: unknown option .*"treshold".*Did you mean "threshold"/,
  ],
  "a misspelt key": ["actor: {}", /^t\.yaml:1: unknown key "actor". Did you mean "actors"/],
  "a misspelt actor": [between("use: event-bilder"), /^t\.yaml:3: .*Did you mean "event-builder"/],
  "a misspelt input": [READ + SAVE("raed"), /^t\.yaml:3: .*"raed".*Did you mean "read"/],
  "a misspelt key inside an option": [
    between("use: event-builder, offsets: {\n   reed: 1 us }"),
    /^t\.yaml:4: .*"reed".*Did you mean "read"/,
  ],
  "a misspelt var": [
    `vars: { low: 1 keV }\n${between("use: core-gate, threshold: $lwo")}`,
    /^t\.yaml:4: unknown var "lwo".*"low"/,
  ],
  "a misspelt frame type": [between("use: event-builder, mandatory: data:pas"), /Did you mean "data:psa"/],
  "a value without its unit": [between("use: core-gate, threshold: 80"), /^t\.yaml:3: mid\.threshold: 80 needs a unit/],
  "the wrong unit": [between("use: core-gate, threshold: 80 ns"), /one of keV, eV, MeV/],
  "a decimal comma": [between('use: core-gate, threshold: "1,5 keV"'), /"1,5 keV" is not a number/],
  "a value out of range": [between("use: event-builder, min_fold: 0"), /below the least value/],
  "a missing value": [
    `vars: { input: }\n${READ.replace("in.adf", "$input")}${SAVE("read")}`,
    /read\.files has no value.*--set input=/,
  ],
  "a missing file": [READ.replace("in.adf", "gone.adf") + SAVE("read"), /^t\.yaml:2: .*gone\.adf does not exist/],
  "a key given twice": [READ + READ.slice(8), /^t\.yaml:3: not valid YAML: Map keys must be unique/],
  "an unquoted ${var}": [READ.replace("in.adf", "${data}/a"), /in quotes/],
  "vars that refer to each other": [
    `vars: { a: $b, b: $a }\n${between("use: core-gate, threshold: $a")}`,
    /a -> b -> a/,
  ],
  "an alias that holds itself": ["vars: &a { b: *a }", /deeper than the limit/],
  "a cycle": [
    `${READ}  a: { use: time-sorter, from: [read, b] }\n  b: { use: time-sorter, from: a }\n`,
    /cycle: a -> b -> a/,
  ],
  "frames that go nowhere": [READ, /nothing takes the frames of read/],
  "an input from a consumer": [
    `${READ}${SAVE("read")}  more: { use: time-sorter, from: save }`,
    /consumer and gives no frames/,
  ],
  "a filter without input": ["actors: { a: { use: time-sorter } }", /needs "from"/],
  "a type that is not there": [
    between("use: spectrometer"),
    /^t\.yaml:3: read gives data:psa, but mid \(spectrometer\) needs built events/,
  ],
  "another version of a type": [
    `${READ}  stamp: { use: stamper, from: read }\n  old: { use: old-stamp-reader, from: stamp }`,
    /stamp \(stamper\) gives data:stamp version 2\.0, but old \(old-stamp-reader\) needs version 1\.0/,
  ],
  "two writers of one file": [READ + SAVE("read, each: [a, b]"), /written by two actors/],
  "an output that is an input": [READ + SAVE("read").replace("out.adf", "./in.adf"), /is an input of this run/],
  "an output that is a device": [READ + SAVE("read").replace("out.adf", "/dev/null"), /not a plain file/],
  "numbers that may or may not be crystals": [between("use: core-gate, each: [0, 1]"), /Crystals are named 00A to 59C/],
  "lists of each that differ": [
    `${READ.replace("files", "each: [00A], files")}${SAVE("read, each: [00B]")}`,
    /"each" of read has no 00B/,
  ],
};

for (const [fault, [topology, message]] of Object.entries(REFUSALS)) {
  Deno.test(`refuses ${fault}`, async () => {
    using scratch = new Scratch(FILES);
    await assert.rejects(scratch.plan(topology), { name: "InputError", message });
  });
}

Deno.test("refuses a --set that names nothing", async () => {
  using scratch = new Scratch(FILES);
  const topology = `vars: { input: x }\n${READ}${SAVE("read")}`;
  await assert.rejects(scratch.plan(topology, ["imput=a"]), /--set imput=a: .*Did you mean "input"/);
  await assert.rejects(scratch.plan(topology, ["read.oder=time"]), /--set read\.oder=time: .*Did you mean "order"/);
  await assert.rejects(scratch.plan(topology, ["input"]), /NAME=VALUE/);
});

Deno.test("an output folder that is a dead link is refused before the start", async () => {
  using scratch = new Scratch(FILES);
  Deno.symlinkSync("nowhere", scratch.path("link"));
  await assert.rejects(scratch.plan(READ + SAVE("read"), ["save.file=link/a/out.adf"]), /link that leads nowhere/);
});

Deno.test("a tracker that is fed traces is told to need hits, and an option set as a var is told its form", async () => {
  using scratch = new Scratch({ "in.adf": makeFrames((out) => out.create(ccrystal, 56)) });
  await assert.rejects(scratch.plan(between("use: tracking")), /needs data:psa/);
  await assert.rejects(scratch.plan(between("use: tracking"), ["method=oft"]), /set as ACTOR.method/);
});

Deno.test("${each} is filled in inside a map from the command line", async () => {
  using scratch = new Scratch({ "in.adf": "" });
  const topology = `${READ}  mid: { use: psa, from: read, basis: nominal, each: [1.5 keV, 2.5 keV] }\n${SAVE("mid")}`;
  const { nodes } = await scratch.plan(topology, ['mid.noise={ sigma: "${each}" }']);
  assert.deepEqual(nodes.flatMap(({ options }) => options.noise?.sigma ?? []), [1.5, 2.5]);
});
