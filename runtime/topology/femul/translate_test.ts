import assert from "node:assert/strict";
import fc from "fast-check";
import { formatChannelTable, formatCrosstalk, noCrosstalk } from "../../../kernels/calibration/mod.ts";
import { AUTHORS_ROOT, replayDirectory, topologyOf } from "../../../tests/support/femul.ts";
import { psaFrame } from "../../../tests/support/frames.ts";
import { damagedText, fuzz } from "../../../tests/support/fuzz.ts";
import { times } from "../../../tests/support/numbers.ts";
import { library, Scratch } from "../../../tests/support/run.ts";
import { readFemul } from "../document.ts";
import { makePlan, outline } from "../planner.ts";
import { formatTranslation } from "./yaml.ts";

const CRYSTALS = ["00A", "00B", "01C"];
const MERGER = "Conf/Merger/EventMerger.conf", TRACKER = "Conf/Merger/TrackingFilter.conf";
const TREE = "Conf/Merger/TreeBuilder.conf", POST = "Conf/00B/PostPSAFilter.conf";
const SETTINGS = replayDirectory(CRYSTALS);
const FILES = {
  ...SETTINGS,
  ...Object.fromEntries(CRYSTALS.map((name) => [`Data/${name}/psa_0000.adf`, psaFrame(1)])),
  "ions_0000.adf": "",
};

const directoryWith = (changes = {}) =>
  new Scratch(Object.fromEntries(Object.entries({ ...FILES, ...changes }).filter(([, content]) => content !== null)));

/** The options by actor, with paths from the scratch folder, and the warnings. */
async function planIn({ folder }, sets = [], file = "Topology.conf") {
  const { nodes, warnings } = await makePlan({ file, sets, workingFolder: folder }, library);
  const actors = nodes.map((
    { name, options, inputs, policy },
  ) => [name, { ...options, policy, from: inputs.map((at) => nodes[at].name) }]);
  return { ...JSON.parse(JSON.stringify(Object.fromEntries(actors)).replaceAll(`${folder}/`, "")), warnings };
}

async function planWith(changes, sets = []) {
  using scratch = directoryWith(changes);
  return await planIn(scratch, sets);
}

const adding = (path, lines) => ({ [path]: `${SETTINGS[path]}${lines}\n` });

Deno.test("a directory becomes a plan, with its author's paths remapped", async () => {
  const plan = await planWith({
    [TRACKER]: "OftParams 0.07 0 0.6\nSourcePosition 0 0 -51\nRecoilBeta 0.1\nSpecMap 0 0",
  });
  assert.deepEqual([plan["read/01C"].files, plan["read-ions"].files], [["Data/01C/psa_0000.adf"], ["ions_0000.adf"]]);
  assert.deepEqual([plan["post/00B"].calibration, plan.build.window, plan.build.from.length], ["Conf/00B", 500, 3]);
  const { merge, track, tree } = plan;
  assert.deepEqual([merge.from, merge.offsets, merge.min_fold, merge.fold_of], [
    ["build", "read-ions"],
    [1100, null],
    2,
    "types",
  ]);
  assert.deepEqual([track.method, track.oft.track_cut, track.oft.single_cut, track.oft.position_error], [
    "oft",
    0.07,
    0.02,
    6,
  ]);
  assert.deepEqual([track.source, track.recoil.beta, track.keep_empty, track.policy], [
    [0, 0, -51],
    0.1,
    false,
    "consume",
  ]);
  assert.deepEqual([tree.file, tree.max_size, tree.geometry], ["Out/Analysis/Tree_0000.root", 2e9, track.geometry]);
  assert.deepEqual(plan.warnings, ["keywords without effect here: SaveDataDir, EnergyGain, Verbose, SpecMap"]);
});

Deno.test("files as people save them give the same plan", async () => {
  const clean = await planWith();
  const untidy = (text) =>
    "\ufeff" +
    text.trimEnd().split("\n").map((line) =>
      `${line.replace(/^[a-z]\w+/i, (word) => word.toUpperCase()).replaceAll(" ", " \t")} # a remark`
    ).join("\r\n\r\n");
  const plan = await planWith(Object.fromEntries(Object.entries(SETTINGS).map(([path, text]) => [path, untidy(text)])));
  assert.deepEqual({ ...plan, warnings: 0 }, { ...clean, warnings: 0 });
  assert.deepEqual(await planWith({ "Topology.conf": SETTINGS["Topology.conf"].toLowerCase() }), clean);
});

Deno.test("an imported topology gives the same plan from another folder, whatever the names", async () => {
  const odd = { "Conf/ions/BasicAFP.conf": `${AUTHORS_ROOT}/Data/$x a*_ 0`, "Data/$x/a*_0000.adf": "" };
  using scratch = directoryWith(odd);
  const yaml = formatTranslation(
    readFemul("Topology.conf", [], scratch.folder),
    scratch.path("mine/t.yaml"),
    scratch.path("Topology.conf"),
  );
  assert.match(yaml, /crystals: \[00A, 00B, 01C\]\n[^]*files: \$\{root\}\/Data\/\$\{each\}\/psa_0000.adf/);
  scratch.write("mine/t.yaml", yaml);
  const { warnings: _, ...direct } = await planIn(scratch);
  assert.deepEqual(await planIn(scratch, [], "mine/t.yaml"), { ...direct, warnings: undefined });
});

Deno.test("an uncalibrated crystal is named and left out, and the queues keep their numbers", async () => {
  const plan = await planWith({
    [POST]: "RecalCC 0.000 0.000000\nTrappingFile lost.cal",
    "Data/00B/psa_0000.adf": null,
    ...adding("Conf/Builder/EventBuilder.conf", "TimestampCorrect 2 -128\nTimestampCorrect 1 5"),
  });
  assert.deepEqual([plan.build.from, plan.build.offsets], [["post/00A", "post/01C"], [null, -1280]]);
  assert.match(plan.warnings[0], /^left out as not calibrated, .*: 00B$/);
  assert.deepEqual((await planWith({}, ["crystals=[00B..00B, 01c]"])).build.from, ["post/00B", "post/01C"]);
  await assert.rejects(
    planWith({ [POST]: "RecalSG 0 0" }, ["crystals=00B"]),
    /Topology.conf:8: all .* left out\n.*: 00B$/,
  );
});

Deno.test("a merger without its ancillary does not ask for a coincidence", async () => {
  const plan = await planWith({ "Topology.conf": topologyOf(CRYSTALS, "None").replace(/Chain 2 ions[^]*?\n\n/, "") });
  assert.deepEqual([plan.merge.min_fold, Object.keys(plan.spectra.spectra)], [1, ["cores", "tracked", "fold"]]);
  assert.match(plan.warnings[0], /EventMerger.conf:4: no chain gives event:ranc, so MinFold 2 is taken as 1/);
});

Deno.test("names, keys and ancillaries of other campaigns", async () => {
  const plan = await planWith({
    "Topology.conf": topologyOf(CRYSTALS).replace(
      "Chain 2 ions/\nProducer BasicAFP",
      "Chain 4 ions\nProducer BasicAFP\nFilter BasicATSB\nConsumer BasicAFC",
    ),
    "Conf/ions/BasicAFP.conf": "/disk/of/another/run/Data/neda SRM_AGATA_neda_ 3",
    "Data/neda/neda_0003.adf": "",
    "Data/00B/psa_0000.adf": null,
    "Data/00B/SRM_AGATA_psa_0000.adf": psaFrame(1),
    "Conf/ions/BasicATSB.conf": "timewindow 40\nikey: data:ranc1 2 152\nokey: event:data:ranc1",
    "Conf/ions/BasicAFC.conf": "/nowhere/built neda_ 0",
    [MERGER]: "BuilderType TimeStamp 250\nKeyIn event:data:psa\nKeyIn event:data:ranc1\nMandatoryKey event:data:ranc1",
    [TREE]: "SaveDataDir Out T_ Mine\nAddDetector NEDA data:ranc1 1\nAddDetector AGATA_TRACKING data:tracked -1",
  });
  const { merge, tree, "build-ions": built } = plan;
  assert.deepEqual([plan["read-ions"].files, plan["read-2/00B"].files], [["Data/neda/neda_0003.adf"], [
    "Data/00B/SRM_AGATA_psa_0000.adf",
  ]]);
  assert.deepEqual([built.window, built.min_fold, built.max_fold, built.type], [400, 2, 152, 0xca020100]);
  assert.deepEqual([plan["save-ions"].file, merge.from], ["Out/built/neda_0000.adf", ["build", "build-ions"]]);
  assert.deepEqual([merge.window, merge.mandatory], [2500, [0xfa0201a1]]);
  assert.deepEqual([tree.file, tree.tree, tree.require, tree.exclude], ["Out/T_0000.root", "Mine", [0xfa0201a1], [
    0xfa7a0105,
  ]]);
  assert.deepEqual(tree.ancillaries, { NEDA: 0xfa0201a1 });
});

Deno.test("data that lie outside the run's root stay there, unless another root is given", async () => {
  using archive = new Scratch({ "run_7/Data/ions/ions_0000.adf": "" });
  using scratch = directoryWith({ "Conf/ions/BasicAFP.conf": `${archive.path("run_7/Data/ions")} ions_ 0` });
  assert.deepEqual((await planIn(scratch))["read-ions"].files, [archive.path("run_7/Data/ions/ions_0000.adf")]);
  await assert.rejects(planIn(scratch, ["root=."]), /ions\/BasicAFP.conf:1: Data\/ions\/ions_0000.adf does not exist/);
});

const versions = (name, key, payload) => ({
  "ADF.conf": `Endian: kLittle\nFrame: Agata ${name} ${key} Agata ${name} ${payload}`,
});

Deno.test("what cannot be honoured is refused at its file and line", async () => {
  const topology = (from, to) => ({ "Topology.conf": SETTINGS["Topology.conf"].replace(from, to) });
  const cases = [
    [adding(TRACKER, "Recoiling"), /TrackingFilter.conf:4: Recoiling cannot be honoured/],
    [adding(TRACKER, "TimeWindowGeAnc 650 670"), /TrackingFilter.conf:4: TimeWindowGeAnc is not supported/],
    [adding(TRACKER, "KeepEmpty\nRecoilBeta 1.5"), /TrackingFilter.conf:5: .*above the greatest/],
    [{ [TRACKER]: "OftParams 0 0 0 3" }, /TrackingFilter.conf:1: .*fourth value/],
    [
      { [TRACKER]: "\nActualClass TrackingFilterMGT" },
      /TrackingFilter.conf:2: agaflow has no Filter TrackingFilterMGT/,
    ],
    [adding("Conf/Builder/EventBuilder.conf", "MinFold 4"), /EventBuilder.conf:6: MinFold cannot be .* has 3 queues/],
    [{ [MERGER]: SETTINGS[MERGER].replace("MinFold 2", "MinFold 3") }, /EventMerger.conf:4: MinFold cannot be/],
    [adding(POST, "TimeEvoCC TimeEvoCC.conf"), /PostPSAFilter.conf:8: TimeEvoCC needs Conf\/00B\/TimeEvoCC.conf/],
    [adding(MERGER, "TstampLimits 0 100"), /EventMerger.conf:6: TstampLimits is not supported/],
    [{ [MERGER]: "BuilderType EventNumber 0" }, /EventMerger.conf:1: BuilderType cannot be honoured/],
    [
      { [MERGER]: "Window 9\nkeyIn event:ranc\nkeyIn event:data:psa\nTstampCorrect 0 5" },
      /conf:4: queue 0 is event:data:psa by/,
    ],
    [adding(POST, "Dither 1"), /00B\/PostPSAFilter.conf:8: Dither is not supported/],
    [adding(TREE, "AddDetector A event:ranc 1\nAddDetector B event:ranc 0"), /conf:5: A cannot be told from B/],
    [{ "Conf/01C/Trapping.cal": null }, /01C\/PostPSAFilter.conf:4: TrappingFile needs Conf\/01C\/Trapping.cal/],
    [
      { "Data/00A/psa_0000.adf": null, "Data/01C/psa_0000.adf": null },
      /00A\/BasicAFP.conf:1: .* not exist \(likewise 01C\)$/,
    ],
    [versions("data:psa", "4 0", "65000 0"), /ADF.conf:2: data:psa has version 65000.0, .* used at Topology.conf:4/],
    [versions("event:ranc", "2 0", "4 0"), /ADF.conf:2: event:ranc has key version 2.0, .*EventMerger.conf:3/],
    [topology("Chain 3 X", "Chain 4 X"), /Topology.conf:2: the chain announces 4 actors, but 3 follow/],
    [topology("ENDLOOP", ""), /Topology.conf:1: this LOOP has no ENDLOOP/],
    [topology("PostPSAFilter", "PostPSAFiltre"), /Topology.conf:4: .*Did you mean "PostPSAFilter"/],
    [
      topology("Dispatcher EventMerger", "Dispatcher Merger"),
      /Topology.conf:10: no chain starts with "Builder Merger"/,
    ],
  ];
  using scratch = directoryWith();
  for (const [changes, message] of cases) {
    for (const [path, text] of Object.entries(changes)) {
      text === null ? Deno.removeSync(scratch.path(path)) : scratch.write(path, text);
    }
    await assert.rejects(planIn(scratch), message);
    for (const path of Object.keys(changes)) scratch.write(path, FILES[path] ?? "");
  }
  for (const unused of [versions("data:crystal", "4 0", "1 0"), versions("data:tracked", "4 0", "65000 0")]) {
    await planWith(unused);
  }
});

const channels = times(
  38,
  (index) => ({ decayNs: 46_000, riseTime: 250, gain: index === 5 ? 0 : 0.7, threshold: 15, shiftNs: 0 }),
);
const LOCAL = {
  "Topology.conf":
    "LOOP C 00A 00B\nChain 4 C\nProducer CrystalProducerATCA\nFilter PreprocessingFilterPSA\nFilter PSAFilter\nConsumer BasicAFC\nENDLOOP",
  ...Object.fromEntries(["00A", "00B"].flatMap((name) => [
    [`Conf/${name}/CrystalProducer.conf`, "TraceLength 100\nInputDataFile event_mezzdata.cdat"],
    [`Conf/${name}/PreprocessingFilter.conf`, "XtalkFile xinv.cal"],
    [`Conf/${name}/PreprocessingFilterPSA.conf`, formatChannelTable({ channels, tntf: -1 })],
    [`Conf/${name}/xinv.cal`, name === "00A" ? formatCrosstalk(noCrosstalk().fill(0, 5 * 37, 5 * 37 + 1)) : ""],
    [
      `Conf/${name}/PSAFilter.conf`,
      "BasisFile /bases/LibTrap_A001.dat\nGridSearchType Full\nDeadSegment 5\nDeadSegment 9",
    ],
    [`traces/${name}.adf`, ""],
  ])),
};

Deno.test("card data and LibTrap files get a remedy, which works", async () => {
  using scratch = directoryWith(LOCAL);
  await assert.rejects(
    planIn(scratch),
    /CrystalProducer.conf:2: .*cards' format.*traces=.*\n.*PSAFilter.conf:1: .*LibTrap.*basis=/,
  );
  assert.equal((await outline({ file: "Topology.conf", workingFolder: scratch.folder }, library)).nodes.length, 4);
  const plan = await planIn(scratch, ["traces=traces/${each}.adf", "basis=nominal"]), psa = plan["psa/00A"];
  assert.deepEqual([plan["read/00A"].files, plan["save/00A"].file], [["traces/00A.adf"], "Out/00A/psa_0000.adf"]);
  assert.deepEqual([psa.basis, psa.method, psa.dead_segments], ["nominal", "full", [9]]);
  assert.match(plan.warnings[0], /an empty xinv.cal: 00B$/);
});

Deno.test("damaged files give a plan or a message", async () => {
  const everyKeyword = {
    ...adding(
      TRACKER,
      "SourcePosition 0 0 1\nRecoilBeta 0.1\nRecoilDirection 0 0 1\nNumDetsGate 1 5\nRotoTranslations CrystalPositionLookUpTable",
    ),
    ...adding(MERGER, "MandatoryKey data:ranc0\nkeyOut event:data"),
    ...versions("data:psa", "4 0", "0 0"),
  };
  for (const [changes, sets] of [[everyKeyword, []], [LOCAL, ["traces=traces/${each}.adf", "basis=nominal"]]]) {
    using scratch = directoryWith(changes);
    const good = { ...SETTINGS, ...changes },
      paths = Object.keys(good).filter((path) => path.endsWith(".conf") && !/00B|01C/.test(path));
    await fuzz(
      fc.constantFrom(...paths).chain((path) => fc.tuple(fc.constant(path), damagedText(good[path]))),
      async ([path, text]) => {
        scratch.write(path, text);
        try {
          await planIn(scratch, sets);
        } finally {
          scratch.write(path, good[path]);
        }
      },
      100,
    );
  }
});
