// femul directories from the command line to the tree.
import assert from "node:assert/strict";
import { cpSync, existsSync, globSync } from "node:fs";
import { crystalId, crystalName } from "agaflow";
import { realCrystals } from "./support/calibration.ts";
import { replayDirectory, simulateRun } from "./support/femul.ts";
import { psaFrame } from "./support/frames.ts";
import { near } from "./support/numbers.ts";
import { readObject, readTree } from "./support/root.ts";
import { Scratch } from "./support/run.ts";
import { lacksShared, sharedPath } from "./support/shared.ts";

const CRYSTALS = ["00A", "00B", "00C", "01A", "01B", "01C"];
const TREE = "Out/Analysis/Tree_0000.root";
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));

async function succeed(scratch, ...args) {
  const result = await scratch.agaflow(...args, ...args[0] === "import" ? [] : ["--workers", "0"]);
  assert.equal(result.code, 0, result.stderr);
  return result;
}

/** The tree holds these crystals' frames and no others, at their true energies, and a 60Co peak of tracked gamma rays. */
async function assertTree(path, truth, shiftTicks, toleranceKev) {
  const entries = await readTree(path, ["coreId", "coreE0", "coreTS", "trackE"]);
  const cores = entries.flatMap(({ coreId, coreE0, coreTS }) =>
    coreId.map((crystal, index) => ({ crystal, energy: coreE0[index], timestamp: Number(coreTS[index]) - shiftTicks }))
  );
  const [found, expected] = [cores, truth].map((list) =>
    list.toSorted((a, b) => a.timestamp - b.timestamp || a.crystal - b.crystal)
  );
  const keysOf = (list) => list.map(({ timestamp, crystal }) => `${timestamp} ${crystal}`);
  assert.deepEqual(keysOf(found), keysOf(expected));
  found.forEach(({ energy }, index) => near(energy, expected[index].energy, toleranceKev));
  const peak = entries.flatMap(({ trackE }) => trackE).filter((keV) => Math.abs(keV - 1332.5) < 6);
  assert.ok(peak.length > truth.length / 40, `${peak.length} in the peak`);
  near(peak.reduce((a, b) => a + b) / peak.length, 1332.5, 0.5);
}

Deno.test("a femul topology runs as it is, and its import writes the same tree", async () => {
  const { files, truth } = await simulateRun({ crystals: CRYSTALS, decays: 30_000 });
  using scratch = new Scratch(under("run", { ...replayDirectory(CRYSTALS), ...files }));
  const { stdout, stderr } = await succeed(scratch, "run", "run/Topology.conf", "--json");
  assert.equal(stderr.match(/keywords without effect here: SaveDataDir, EnergyGain, Verbose\n/g).length, 1);
  assert.match(JSON.parse(stdout).warnings[0], /keywords without effect/);
  await assertTree(scratch.path(`run/${TREE}`), truth.filter(({ withAncillary }) => withAncillary), 110, 0.01);

  await succeed(scratch, "import", "femul", "run/Topology.conf", "-o", "mine/replay.yaml");
  assert.match(
    (await scratch.agaflow("import", "femul", "run/Topology.conf", "-o", "mine/replay.yaml")).stderr,
    /exists/,
  );
  await succeed(scratch, "run", "mine/replay.yaml");
  assert.deepEqual(await readTree(scratch.path(TREE)), await readTree(scratch.path(`run/${TREE}`)));
});

Deno.test("a list of runs is replayed with one Conf, goes on past a bad run, and resumes", async () => {
  const { files } = await simulateRun({ crystals: CRYSTALS, decays: 3000 }), damaged = "runs/2/Data/00B/psa_0000.adf";
  using scratch = new Scratch({
    ...replayDirectory(CRYSTALS),
    ...Object.assign({}, ...["1", "2", "3"].map((run) => under(`runs/${run}`, files))),
    [damaged]: files["Data/00B/psa_0000.adf"].subarray(0, -9),
    "runs/list.txt": "\ufeff# Calibration runs\r\n2\r\n\r\n3 # the last",
    [`out/3/${TREE}`]: "femul's",
  });
  const replay = async (...more) => {
    const { code, stdout } = await scratch.agaflow(
      "replay",
      "Topology.conf",
      "runs/1",
      "--list",
      "runs/list.txt",
      "--out",
      "out",
      "--workers",
      "0",
      "--json",
      ...more,
    );
    return [code, ...JSON.parse(stdout).map(({ state }) => state)];
  };
  assert.deepEqual(await replay(), [1, "complete", "failed", "refused"]);
  assert.equal(scratch.text(`out/3/${TREE}`), "femul's");

  scratch.write(damaged, files["Data/00B/psa_0000.adf"]);
  Deno.removeSync(scratch.path(`out/3/${TREE}`));
  assert.deepEqual(await replay(), [0, "already complete", "complete", "complete"]);
  assert.match(JSON.parse(scratch.text("out/3/Topology.report.json")).warnings[0], /keywords without effect/);
  assert.deepEqual(scratch.list("out/2/Out/Analysis"), ["Tree_0000.root"]);
  assert.deepEqual(await readTree(scratch.path(`out/2/${TREE}`)), await readTree(scratch.path(`out/1/${TREE}`)));

  scratch.write("runs/2/Data/00B/psa_0001.adf", psaFrame(2 ** 45));
  assert.deepEqual(await replay(), [1, "already complete", "refused", "already complete"]);
  Deno.removeSync(scratch.path("runs/2/Data/00B/psa_0001.adf"));

  scratch.write("Conf/00A/PostPSAFilter.conf", "RecalCC 0 1.1");
  assert.deepEqual(await replay(), [2, "refused", "refused", "refused"]);
  assert.deepEqual(await replay("--force"), [0, "complete", "complete", "complete"]);
});

const UNCALIBRATED = ["01B", "02C", "08C", "13A", "13B", "13C"];

function legnaro() {
  const scratch = new Scratch();
  cpSync(sharedPath("data/experiment"), scratch.folder, { recursive: true });
  for (const path of [".", ...globSync("**/", { cwd: scratch.folder })]) Deno.chmodSync(scratch.path(path), 0o755);
  return scratch;
}

Deno.test("Legnaro's directory gives true energies in its trees and spectra", { ignore: lacksShared }, async () => {
  using scratch = legnaro();
  const crystals = realCrystals();
  const recalibrations = new Map(crystals.map((name) => [
    crystalId(name),
    /RecalCC +(\S+) +(\S+)/.exec(scratch.text(`Conf/${name}/PostPSAFilter.conf`)).slice(1).map(Number),
  ]));
  const spoil = (frame) => {
    const [offset, gain] = recalibrations.get(frame.crystal);
    frame.coreEnergy = (frame.coreEnergy - offset) / (gain || 1);
  };
  const simulation = { crystals, decays: 20_000, ancillaryFile: "prisma_0000.adf", ancillaryDelayTicks: 110, spoil };
  const { files, truth } = await simulateRun(simulation);
  for (const [path, content] of Object.entries(files)) scratch.write(path, content);
  const calibrated = truth.filter(({ crystal }) => !UNCALIBRATED.includes(crystalName(crystal)));

  await succeed(scratch, "run", "Topology_FromPSAToTreePRISMA.conf");
  await assertTree(scratch.path(TREE), calibrated.filter(({ withAncillary }) => withAncillary), 19, 0.01);

  const { stderr } = await succeed(scratch, "run", "Topology_Global_Tree.conf", "--out", "alone");
  assert.match(stderr, new RegExp(`left out as not calibrated.*: ${UNCALIBRATED.join(", ")}\n`));
  await assertTree(scratch.path(`alone/${TREE}`), calibrated, 19, 0.01);

  await succeed(scratch, "run", "Topology_Global.conf");
  const { fArray: counts } = await readObject(scratch.path("Out/Merger/spectra.root"), "cores");
  assert.equal(counts.reduce((a, b) => a + b), calibrated.length);
});

Deno.test("Legnaro's local topology says what it needs, and then finds hits", { ignore: lacksShared }, async () => {
  using scratch = legnaro();
  const { code, stderr } = await scratch.agaflow("run", "Topology_Local.conf");
  assert.equal(code, 2);
  assert.match(stderr, /CrystalProducer.conf:8: .*cards' format.*\n.*PSAFilter.conf:2: LibTrap_A017.dat/);
  assert.ok(!existsSync(scratch.path("Out")));

  await scratch.run({
    simulate: { use: "simulator", crystals: ["01B", "05B"], decays: 3000 },
    save: { use: "adf-writer", each: ["01B", "05B"], from: "simulate", file: "${each}.adf" },
  });
  const sets = ["traces=${each}.adf", "basis=nominal", "crystals=[01B, 05B, 13A]", "psa.method=subspace"];
  const { stdout } = await succeed(
    scratch,
    "run",
    "Topology_Local.conf",
    "--json",
    ...sets.flatMap((set) => ["--set", set]),
  );
  const { totals, warnings } = JSON.parse(stdout);
  assert.ok(totals.read.out > 20);
  assert.equal(totals.save.in, totals.read.out);
  assert.match(warnings[0], /an empty xinv_1325-1340.cal: 13A$/);
  assert.deepEqual(scratch.list("Out"), ["01B", "05B"]);
});
