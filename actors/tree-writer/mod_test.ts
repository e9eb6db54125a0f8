import assert from "node:assert/strict";
import { crc32 } from "node:zlib";
import { eventData, gammas, psa } from "agaflow";
import { framesOf, makeFrames, runActor } from "agaflow/testing";
import { A180, toWorld } from "../../kernels/geometry/mod.ts";
import {
  composite,
  concat,
  CONF,
  EVENT,
  EVENT_PSA,
  frame,
  psaFrame,
  RANC0,
  range,
} from "../../tests/support/frames.ts";
import { lacksUproot, readTree, withUproot } from "../../tests/support/root.ts";
import { Scratch } from "../../tests/support/run.ts";
import actor from "./mod.ts";

const TODAY = {
  int32_t: "nbHits nbCores nbAdd nbTrack",
  uint64_t: "TSHit TStrack",
  "float[]": "hitT hitE hitX hitY hitZ hitGX hitGY hitGZ coreE0 coreE1 coreT0 AddE AddX AddY AddZ trackE trackX1 " +
    "trackY1 trackZ1 trackhitE1 trackX2 trackY2 trackZ2 trackhitE2 trackFOM trackT",
  "int32_t[]": "hitId hitSg nbHitsperCry coreId AddId tracknbHits trackType trackCrystalID",
  "uint64_t[]": "coreTS AddTS",
};

const simulated = (decays, tree = {}, track = {}) => ({
  source: { use: "simulator", emit: "hits", multiplicity: 2, decays, recoil: { beta: 0.05 } },
  build: { use: "event-builder", from: "source", window: "100 ns" },
  track: { use: "tracking", from: "build", method: "oft", recoil: { beta: 0.05 }, ...track },
  save: { use: "adf-writer", from: "track", file: "tracked.adf" },
  tree: { use: "tree-writer", from: "track", ...tree },
});

/** What a branch should hold, read from the frames through their views. */
function expected(event) {
  const crystals = framesOf(event.bytes, psa), [tracked] = framesOf(event.bytes, gammas);
  const hits = (read) =>
    crystals.flatMap((crystal) => range(crystal.hitCount).map((i) => read(crystal.hit(i), crystal)));
  const rays = (read) => range(tracked.gammaCount).map((i) => read(tracked.gamma(i)));
  const world = (axis) => hits(({ x, y, z }, { crystal }) => Math.fround(toWorld(A180[crystal], [x, y, z])[axis]));
  const ofHits = { hitT: "time", hitE: "energy", hitX: "x", hitY: "y", hitZ: "z", hitId: "crystal", hitSg: "segment" };
  const ofCores = {
    nbHitsperCry: "hitCount",
    coreId: "crystal",
    coreE0: "coreEnergy",
    coreE1: "lowGainCoreEnergy",
    coreT0: "coreTime",
    coreTS: "timestamp",
  };
  const ofRays = {
    trackE: "energy",
    trackEDC: "correctedEnergy",
    trackScore: "score",
    tracknbHits: "hitCount",
    trackType: "kind",
    trackCrystalID: "crystal",
  };
  const each = (fields, read) => Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, read(field)]));
  return {
    ...each(ofHits, (field) => hits((hit) => hit[field])),
    ...each({ hitGX: 0, hitGY: 1, hitGZ: 2 }, world),
    ...each(ofCores, (field) => crystals.map((crystal) => crystal[field])),
    ...each(ofRays, (field) => rays((ray) => ray[field])),
    ...each(
      { trackX1: "x", trackY1: "y", trackZ1: "z", trackhitE1: "energy" },
      (field) => rays((ray) => ray.first[field]),
    ),
    ...each(
      { trackX2: "x", trackY2: "y", trackZ2: "z", trackhitE2: "energy" },
      (field) => rays((ray) => ray.second[field]),
    ),
    trackFOM: rays(({ kind, score }) => kind === 1 ? Math.fround(1.2) : score),
    trackT: rays(({ time }) => Math.fround(time / 10)),
    ...{ nbHits: hits(() => 0).length, nbCores: crystals.length, nbTrack: tracked.gammaCount },
    ...{ TSHit: event.timestamp, TStrack: event.timestamp },
  };
}

const sum = (values) => values.reduce((total, value) => total + value, 0);

function assertHolds(entries, stream) {
  const events = framesOf(stream, eventData);
  assert.equal(entries.length, events.length);
  events.forEach((event, index) => {
    const { nbAdd, AddId, AddE, AddX: _x, AddY: _y, AddZ: _z, AddTS, ...rest } = entries[index];
    assert.deepEqual(rest, expected(event));
    assert.ok(Math.abs(sum(AddE) - sum(rest.coreE0)) < 0.01);
    assert.ok(nbAdd === AddId.length && AddId.every((id, i) => rest.coreTS[rest.coreId.indexOf(id)] === AddTS[i]));
  });
}

Deno.test(
  "uproot finds today's branches and types, and every value, in each compression",
  { ignore: lacksUproot },
  async () => {
    using scratch = new Scratch();
    const trees = ["zlib", "none"].map((
      compression,
    ) => [compression, {
      use: "tree-writer",
      from: "track",
      file: `${compression}.root`,
      compression,
      max_size: "1 MB",
    }]);
    assert.ok((await scratch.run({ ...simulated(1000), ...Object.fromEntries(trees) })).complete);
    const { types, trees: read } = withUproot(
      scratch.folder,
      `
trees = [uproot.open(f"{name}.root:TreeMaster") for name in ["Tree_0000", "zlib", "none"]]
result = {"types": trees[0].typenames(), "trees": [tree.arrays().to_list() for tree in trees]}`,
    );
    for (const [type, names] of Object.entries(TODAY)) {
      for (const name of names.split(" ")) {
        assert.equal(types[name], type, name);
      }
    }
    for (const entries of read) assertHolds(entries, scratch.read("tracked.adf"));
    assert.ok(read[0].some(({ nbAdd, nbCores }) => nbAdd < nbCores));
    assert.ok(scratch.read("Tree_0000.root").length < 0.7 * scratch.read("none.root").length);
  },
);

Deno.test("files are split by size, are the same whatever the batches, and leave no stale ones", async () => {
  using scratch = new Scratch();
  const trees = () => scratch.list().filter((name) => name.startsWith("Tree_")),
    topology = simulated(7000, { max_size: "1 MB" });
  const { files } = await scratch.run(topology), names = trees(), contents = names.map((name) => scratch.read(name));
  assert.deepEqual(names.slice(0, 3), ["Tree_0000.root", "Tree_0001.root", "Tree_0002.root"]);
  assert.ok(contents.every(({ length }) => length <= 1e6) && contents[0].length > 0.8e6);
  assertHolds(await readTree(names.map((name) => scratch.path(name))), scratch.read("tracked.adf"));
  const { checksum } = files.find(({ path }) => path.endsWith(names[1]));
  assert.equal(parseInt(checksum.slice("crc32:".length), 16), crc32(contents[1]));

  for (const name of [names[0], names[1], "tracked.adf"]) Deno.removeSync(scratch.path(name));
  assert.match((await scratch.agaflow("run", "t.yaml")).stderr, /Tree_0002\.root exists/);
  const forced = await scratch.agaflow("run", "t.yaml", "--force", "--workers", "2", "--json");
  assert.deepEqual(
    JSON.parse(forced.stdout).outputs.filter((path) => path.endsWith(".root")),
    names.map((name) => scratch.path(name)),
  );
  assert.ok(names.every((name, index) => Buffer.compare(scratch.read(name), contents[index]) === 0));
  const replayed = await scratch.agaflow("runs", "replay", "--out", "again");
  assert.match(replayed.stdout, /same .*again.Tree_0002\.root.*is reproduced/s);
  await runActor(actor, {
    input: scratch.read("tracked.adf"),
    batchBytes: 7001,
    options: { file: scratch.path(names[0]), max_size: "1 MB" },
  });
  assert.ok(names.every((name, index) => Buffer.compare(scratch.read(name), contents[index]) === 0));

  await scratch.run(simulated(10));
  assert.deepEqual(trees(), ["Tree_0000.root"]);
});

async function write(scratch, frames, options = {}) {
  const { warnings } = await runActor(actor, {
    input: concat(frames),
    options: { file: scratch.path("t.root"), ...options },
  });
  return warnings.join("\n");
}

const built = (timestamp) => composite(EVENT_PSA, timestamp, [psaFrame(timestamp)]);

Deno.test("times count from the first crystal, also where an ancillary opened the event", async () => {
  using scratch = new Scratch();
  const start = 2 ** 40 - 30,
    tracked = makeFrames((out) => {
      const made = out.create(gammas, 1);
      made.timestamp = start, made.gamma(0).time = 10 * (103 + 39.5);
      Object.assign(
        made.gamma(0).first,
        Object.fromEntries(toWorld(A180[0], [10, 0, 5]).map((value, axis) => ["xyz"[axis], value])),
      );
    });
  const crystals = composite(EVENT_PSA, start + 100, [psaFrame(start + 103), psaFrame(start + 100, 9)]);
  const events = [
    composite(EVENT, start, [frame(RANC0, start), crystals, tracked]),
    built(start + 900),
    frame(RANC0, start + 999),
  ];
  await write(scratch, events, { ancillaries: { PRISMA: "data:ranc0" }, rename: { TSPRISMA: "TSPrisma" } });
  assert.deepEqual(await readTree(scratch.path("t.root"), ["TSHit", "TStrack", "trackT", "TSPrisma"]), [
    { TSHit: start + 100, trackT: [42.5], TStrack: start + 100, TSPrisma: start },
    { TSHit: start + 900, trackT: [], TStrack: 0, TSPrisma: 0 },
    { TSHit: 0, trackT: [], TStrack: 0, TSPrisma: start + 999 },
  ]);
});

Deno.test("payloads are kept, however late, large or many, and the run says that they are not decoded", {
  ignore: lacksUproot,
}, async () => {
  using scratch = new Scratch();
  const large = Uint8Array.from({ length: 9 << 20 }, (_, index) => index % 251);
  const warnings = await write(scratch, [
    frame(CONF, 0),
    ...range(50_000).map(built),
    composite(EVENT, 60_000, [
      frame(RANC0 + 2, 60_000, Uint8Array.of(1, 255), 7),
      frame(RANC0 + 2, 60_001, Uint8Array.of(3)),
    ]),
    frame(RANC0 + 2, 70_000, large),
    built(80_000),
  ]);
  assert.match(warnings, /data:ranc2 are kept as bytes.*PRISMA's or VAMOS's/);
  const result = withUproot(
    scratch.folder,
    `
import zlib
all = uproot.open("t.root:TreeMaster").arrays(filter_name="*ranc2*")
result = [len(all), zlib.crc32(all.ranc2_bytes[50001].to_numpy().tobytes()), all[[0, 50000, 50002]].to_list()]`,
  );
  const none = {
    nb_ranc2: 0,
    ranc2_timestamp: [],
    ranc2_number: [],
    ranc2_length: [],
    nb_ranc2_bytes: 0,
    ranc2_bytes: [],
    TSranc2: 0,
  };
  const two = {
    nb_ranc2: 2,
    ranc2_timestamp: [60_000, 60_001],
    ranc2_number: [7, 0],
    ranc2_length: [2, 1],
    nb_ranc2_bytes: 3,
    ranc2_bytes: [1, 255, 3],
    TSranc2: 60_000,
  };
  assert.deepEqual(result, [50_003, crc32(large), [none, two, none]]);
});

Deno.test("events are chosen by what they hold, and a tree may be empty", async () => {
  using scratch = new Scratch();
  const events = [built(1), composite(EVENT, 2, [built(2), frame(RANC0, 2)]), frame(RANC0, 3), built(4)];
  const times = async (options) =>
    (await write(scratch, events, options), await readTree(scratch.path("t.root"), ["TSHit"])).map(({ TSHit }) =>
      TSHit
    );
  assert.deepEqual(await times({ require: ["event:data:psa", "data:ranc0"] }), [2]);
  assert.deepEqual(await times({ exclude: "data:ranc0" }), [1, 4]);
  assert.deepEqual(await times({ require: "data:gammas" }), []);
  assert.match(await write(scratch, []), /no entries/);
  assert.match(
    await write(scratch, [composite(EVENT, 1, [built(1), frame(0xfa010105, 1)])]),
    /data:tracked.*tracking actor/,
  );
});

Deno.test("bad names and unknown crystals are refused, and the events before a fault can be read", async () => {
  using scratch = new Scratch();
  await assert.rejects(write(scratch, [], { tree: "a/b" }), /tree: "a\/b" cannot be a name/);
  await assert.rejects(write(scratch, [], { rename: { trackEE: "E" } }), /no branch "trackEE".*trackE/);
  await assert.rejects(write(scratch, [], { rename: { trackE: "hitE" } }), /two branches would be named hitE/);
  await assert.rejects(write(scratch, [], { ancillaries: { X: "data:psa" } }), /not an ancillary's frame/);
  assert.deepEqual(scratch.list(), []);
  await assert.rejects(
    write(scratch, [built(1), built(2), psaFrame(3, 200), built(4)]),
    /timestamp 3: crystal 200 is missing/,
  );
  assert.deepEqual(await readTree(scratch.path("t.root.incomplete"), ["TSHit"]), [{ TSHit: 1 }, { TSHit: 2 }]);
});

Deno.test("the geometry is tracking's, and another is refused", async () => {
  const rows = A180.flatMap(({ translation, rotation }, id) => [
    [id, 0, translation[0] + 5, translation[1], translation[2]],
    ...rotation.map((row, index) => [index + 1, ...row]),
  ]);
  using scratch = new Scratch({ moved: rows.map((row) => row.join(" ")).join("\n") });
  assert.ok((await scratch.run(simulated(50, {}, { geometry: "moved" }))).complete);
  const [{ hitGX, hitX, hitY, hitZ, hitId }] = await readTree(scratch.path("Tree_0000.root"));
  assert.ok(Math.abs(hitGX[0] - 5 - toWorld(A180[hitId[0]], [hitX[0], hitY[0], hitZ[0]])[0]) < 1e-3);
  await assert.rejects(write(scratch, [scratch.read("tracked.adf")]), /tracked with another geometry/);
});
