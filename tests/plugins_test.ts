// What a plugin can be and do.
import assert from "node:assert/strict";
import { concat, frame, parse, psaFrame, RANC0, range } from "./support/frames.ts";
import { FRAMES, INPUT, pluginSource, READ, scratchWith, SMALL, through } from "./support/plugins.ts";
import { Scratch } from "./support/run.ts";

Deno.test("an actor gives the same bytes and account as a plugin as it does built in, on any workers", async () => {
  using scratch = new Scratch({ "in.adf": INPUT });
  for (const [name, keys] of [["core_gate", { threshold: "100 keV" }], ["stamper", {}]]) {
    scratch.write("p/mod.ts", Deno.readTextFileSync(new URL(`./support/actors/${name}.ts`, import.meta.url)));
    const trusted = await scratch.run(through({ use: name.replace("_", "-"), ...keys }));
    const expected = scratch.read("out.adf");
    assert.notDeepEqual(expected, INPUT);
    for (const workers of [0, 2]) {
      const { complete, totals } = await scratch.run(through(keys), { workers, ...SMALL });
      assert.ok(complete);
      assert.deepEqual(scratch.read("out.adf"), expected);
      assert.deepEqual(totals, trusted.totals);
    }
  }
});

Deno.test("plugins produce, build and consume, and their files get their names from the run", async () => {
  using scratch = new Scratch({
    "times.txt": "10\n20\n1000\n",
    "producer/mod.ts": pluginSource(`role: "producer", options: { files: inputFiles("") }, trigger: { gives: [psa] },
      start: ({ options: { files: [file] }, source }) => ({ produce(out) {
        const id = source(file, "line");
        Deno.readTextFileSync(file).trim().split("\\n").forEach((line, index) => {
          out.from(id, index + 1);
          out.create(psa).timestamp = Number(line);
        });
        return false;
      } })`),
    "builder/mod.ts": pluginSource(`role: "builder", trigger: { gives: [eventPsa] }, start() {
      let held = [];
      const flush = (out) => {
        if (held.length === 0) return;
        out.open(eventPsa, held[0]), held.splice(0).forEach((frame) => out.keep(frame)), out.close();
      };
      return {
        batch(input, out) {
          input.take();
          const batch = input.batch.copy();
          for (let index = 0; index < batch.count; index++) {
            if (batch.timestamp(index) > held[0]?.timestamp + 50) flush(out);
            held.push(batch.view(index, new psa.View()));
          }
        },
        advance: (watermark) => held[0]?.timestamp ?? watermark,
        endRun: flush,
      };
    }`),
    "consumer/mod.ts": pluginSource(`role: "consumer", options: { file: outputFile("").default("lengths.txt") },
      start: ({ options }) => ({
        frame: (event) => Deno.writeTextFileSync(options.file, event.timestamp + " " + event.length + "\\n", { append: true }),
      })`),
  });
  const source = { use: "./producer", files: "times.txt" };
  const topology = {
    a: source,
    b: source,
    build: { use: "./builder", from: ["a", "b"] },
    list: { use: "./consumer", from: "build" },
  };
  const { complete, totals } = await scratch.run(topology, { workers: 2 });
  assert.ok(complete);
  assert.equal(scratch.text("lengths.txt"), `10 ${20 + 4 * 44}\n1000 ${20 + 2 * 44}\n`);
  assert.deepEqual([totals.build.consumed, totals.build.out], [6, 2]);

  scratch.write("times.txt", "10\n20\n5\n");
  const { failures } = await scratch.run(topology);
  assert.match(failures[0].text, /^build: .*times\.txt, line 3, timestamp 5: timestamps from [ab] run backwards/);
  assert.ok(scratch.list().includes("lengths.txt.incomplete"));
});

const TOF = `const tof = defineRecord({ name: "data:tof", id: 0xfa7b0102, version: "1.0",
  fields: { time: { type: "f64", unit: "ns" }, mass: { type: "u8" } }, parts: { loss: { type: "f32", unit: "keV" } } });`;

Deno.test("a plugin's frame type is counted by the built-in histogram, and its own spectra are saved", async () => {
  using scratch = scratchWith(
    `stateless: true, primed: true, options: { x: axis("") }, trigger: { needs: [psa], gives: [tof] },
    start({ options, spectrum }) {
      const energies = spectrum("energies", options.x);
      return { frame({ coreEnergy }, out) {
        energies.fill(coreEnergy);
        const frame = out.create(tof, 2);
        frame.time = 10 * coreEnergy, frame.mass = 200, frame.part(0).loss = 500, frame.part(1).loss = 1500;
      } };
    }`,
    TOF,
  );
  const spectra = {
    time: { x: { quantity: "tof.time", to: "2 us", bins: 2 } },
    loss: { x: { quantity: "tof.loss", to: "2 MeV", bins: 2 }, y: { quantity: "tof.mass", from: 200, to: 201 } },
  };
  await scratch.plan({
    ...through({ x: { quantity: "core.energy", to: "250 keV", bins: 5 } }),
    count: { use: "histogram", from: "p", spectra },
  });
  const { code, stdout } = await scratch.agaflow("run", "t.yaml", "--workers", "2", "--json");
  assert.equal(code, 0);
  const counted = JSON.parse(scratch.text("spectra.json")).spectra;
  assert.deepEqual([counted.time.counts, counted.time.outside, counted.loss.counts], [[100, 100], 100, [
    FRAMES,
    FRAMES,
  ]]);
  const own = JSON.parse(scratch.text("t.spectra.json")).spectra["p/energies"];
  assert.deepEqual([own.counts, own.outside], [[50, 50, 50, 50, 50], 50]);

  const bytes = Buffer.from(parse(scratch.read("out.adf"))[3].bytes);
  assert.deepEqual([bytes.length, bytes.readDoubleLE(20), bytes[28], bytes.readFloatLE(33)], [37, 10, 200, 1500]);

  const { actors } = JSON.parse(stdout);
  assert.deepEqual(actors.map((actor) => actor.package), ["agaflow", "p", "agaflow", "agaflow"]);
  for (const { version, hash } of actors) assert.match(`${version} ${hash}`, /^\d+\.\d+\.\d+ sha512-.{88}$/);
  assert.notEqual(actors[0].hash, actors[1].hash);
});

Deno.test("180 crystals share one process for each worker", async () => {
  using scratch = scratchWith(`start: ({ warn }) => (warn("process " + Deno.pid), {})`);
  const { complete, warnings } = await scratch.run(through({ each: "00A..59C" }), { workers: 2 });
  assert.ok(complete);
  assert.equal(warnings.length, 2);
  assert.deepEqual(scratch.read("out.adf"), INPUT);
});

Deno.test("a plugin's error names the frame and the line, and what was good before it is kept", async () => {
  using scratch = scratchWith(`trigger: { needs: [psa] }, start: () => ({
    frame(event) { if (event.coreEnergy === 25) event.missing.call(); } })`);
  const { failures } = await scratch.run(through(), SMALL);
  assert.match(failures[0].text, /^p: .*in\.adf, byte 2150, timestamp 25000: Cannot read .* \(mod\.ts:5\)$/);
  assert.deepEqual(scratch.read("out.adf.incomplete"), INPUT.subarray(0, 2150));
});

Deno.test("full batches, and a frame larger than a batch, cross the sandbox whole", async () => {
  const small = range(30_000).map((n) => psaFrame(n, n % 2)),
    large = psaFrame(4e4, 0, range(60_000).map(() => [0, 1, 2, 3, 4]));
  using scratch = scratchWith("start: () => ({ frame() {} })");
  scratch.write("in.adf", concat([...small, large, frame(RANC0, 5e4, new Uint8Array(12e6).fill(7))]));
  assert.ok((await scratch.run(through({ each: ["00A", "00B"] }))).complete);
  assert.ok(Buffer.from(scratch.read("out.adf")).equals(scratch.read("in.adf")));
});

Deno.test("a plugin that is wrongly declared or used is refused with the cause", async () => {
  using scratch = new Scratch({ "in.adf": INPUT, "empty/README.md": "", "fake.tgz": "not a package" });
  const START = "start: () => ({})", gives = (type) => `trigger: { gives: [${type}] }, ${START}`;
  const CASES = [
    [`${START},,`, /t\.yaml:1: the plugin \.\/p: mod\.ts:4: Expected identifier/],
    [`start: missing`, /does not load: missing is not defined \(mod\.ts:4\)/],
    [`role: "filter"`, /must have `export default defineActor/],
    [`role: "monitor", ${START}`, /wrong at role: .*"producer"/],
    [`options: { from: text("") }, ${START}`, /cannot be called "from"/],
    [`options: { cut: integer("The cut.") }, ${START}`, /p\.cut has no value\. The cut\./],
    [`stateless: true, options: { file: outputFile("") }, ${START}`, /cannot all write file/],
    [gives(`defineFrameType({ name: "data:psa", id: 0xfa7b0101, version: "1.0" })`), /gives data:psa the id FA7B0101/],
    [
      gives(`defineFrameType({ name: "data:x", id: 0xfa7b0101, version: "1.0", quantities: { x: { value() {} } } })`),
      /use defineRecord/,
    ],
    [
      gives(`defineRecord({ name: "data:x", id: 0xfa7b0101, version: "1.0", fields: { length: { type: "u8" } } })`),
      /"length" cannot name a field/,
    ],
  ];
  for (const [members, message] of CASES) {
    scratch.write("p/mod.ts", pluginSource(members));
    await assert.rejects(scratch.plan(through()), { name: "InputError", message });
  }
  const USES = [
    ["./nowhere", /does not exist/],
    ["./empty", /with a mod\.ts/],
    ["./fake.tgz", /not a \.tgz/],
    ["p/", /starts with \.\//],
    ["@lab/gate", /range of versions/],
    ["@lab/gate@^1", /has no "registry"/],
  ];
  for (const [use, message] of USES) {
    await assert.rejects(scratch.plan(through({ use })), { name: "InputError", message });
  }

  scratch.write("p/mod.ts", pluginSource(gives("tof"), TOF));
  scratch.write("q/mod.ts", pluginSource(gives("tof"), TOF.replace("u8", "u16")));
  await assert.rejects(
    scratch.plan({ ...through({ from: "q" }), q: { use: "./q", from: "read" } }),
    /give data:tof different fields/,
  );
  await assert.rejects(scratch.plan(through({ optional: true })), /save takes from p, which is optional/);
  await assert.rejects(scratch.plan({ ...through(), read: { ...READ, grant: {} } }), /unknown option of read/);
});
