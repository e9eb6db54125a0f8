"""What entries give, against the events that the same runs have written."""

import json
import re
import statistics
import unittest
from collections import defaultdict

from running import Program, wait_for

import pyami

# Three workers make replicas of the plugin and the tracker.
TOPOLOGY = """actors:
  boards: { use: simulator, emit: hits, endless: true, real_time: true, rate: 4 kHz }
  build:  { use: event-builder, from: boards }
  plugin: { use: ./plugin, from: build }
  track:  { use: tracking, from: plugin }
  all:    { use: adf-writer, from: track, file: "all_${run}.adf" }
  l3t:    { use: l3t, from: track, mode: veto, file: "l3t_${run}.json" }
  kept:   { use: adf-writer, from: l3t, file: "kept_${run}.adf" }
"""
PLUGIN = """import { anyEvent, defineActor, defineRecord } from "agaflow";
const odd = defineRecord({ name: "data:odd", id: 0xfa7b0101, version: "1.0", fields: { bit: { type: "u8" } } });
export default defineActor({ summary: "Marks odd events.", stateless: true,
  trigger: { needs: [anyEvent], gives: [odd] },
  start: () => ({ frame: (event, out) => void (out.create(odd).bit = event.eventNumber % 2) }) });
"""
GATE = "((1100<gamma.energy<1400)&(2<event.fold<inf))|(0.1<DAQ:EVR:Evt162<2)"


def inside(frame, kind):
    if frame["type"] == kind:
        return [frame]
    return [found for child in frame.get("frames", []) for found in inside(child, kind)]


def gammas(event):
    return [gamma for frame in inside(event, "data:gammas") for gamma in frame["gammas"]]


def gated(event):
    return any(1100 <= gamma["energy"] <= 1400 for gamma in gammas(event)) and len(inside(event, "data:psa")) >= 2


def failure_of(call):
    try:
        return f"it gave {call()}"
    except RuntimeError as error:
        return str(error)


class TwoRuns(unittest.TestCase):
    """The entries are made before the first run begins, and read after the second has ended."""

    @classmethod
    def setUpClass(cls):
        files = {"t.yaml": TOPOLOGY, "plugin/mod.ts": PLUGIN}
        with Program("t.yaml", "--wait", "--workers", "3", files=files) as program:
            pyami.connect(program.address)
            arguments = {
                "energy": ("gamma.energy",),
                "gated": ("gamma.energy", GATE),
                "core": ("core.energy", "TH1F", 50, 100, 1300, "1<odd.bit<1"),
                "by_hits": ("gamma.energy", "Scan", "gamma.hits", 40),
                "by_crystal": ("hit.energy", "Scan", "crystal.id", 180),
                "last": ("event.fold", "Scan", "EventTime", 5),
                "steps": ("event.fold", "Scan", "step.distance", 4),
                "steps_built": ("build:event.fold", "Scan", "step.distance", 4),
                "slow": ("slow.current",),
                "kept": ("l3t.pass",),
                "image": (3001,),
                "tiles": (4001, 0, "2<event.fold<99"),
            }
            entries = {name: pyami.Entry(*each) for name, each in arguments.items()}
            cleared = pyami.EntryList([("event.fold",), ("gamma.fold", "TH1F", 30, 0, 30), "odd.bit"])
            cls.empty = {name: entry.get(60) for name, entry in entries.items()}
            cls.variables = pyami.list_env()
            program.ctl("start", "distance=10")
            wait_for(entries["energy"], 100)
            pyami.set_l3t(GATE, "/no/such/folder/filter.l3t")
            wait_for(entries["kept"], 20)
            program.ctl("next-step", "distance=2.5")
            cls.lists = [cleared.get(20) for _ in range(30)]
            program.ctl("end-run")
            cleared.clear()
            program.ctl("start", "distance=10")
            wait_for(entries["kept"], 20)
            pyami.clear_l3t()
            program.ctl("slow-update", "current=7.5")
            wait_for(entries["energy"], 100)
            program.ctl("end-run")

            cls.results = {name: entry.get() for name, entry in entries.items()}
            cls.since_clear = cleared.get()
            cls.runs = [program.frames(f"all_000{run}.adf") for run in (1, 2)]
            cls.kept = [program.frames(f"kept_000{run}.adf") for run in (1, 2)]
            cls.periods = [json.loads((program.folder / f"l3t_000{run}.json").read_text())["periods"] for run in (1, 2)]
            cleared.pstart()
            cleared.pget()
            cls.without_events = failure_of(lambda: cleared.pget(0.1))
            (program.folder / "t.yaml").write_text(
                re.sub(r"  plugin:.*\n", "", TOPOLOGY).replace(": plugin", ": build")
            )
            program.ctl("configure")
            cls.without_plugin = failure_of(cleared.get), entries["energy"].get()
            program.ctl("quit")
            cls.status = program.process.wait(30)
        cls.events = cls.runs[0] + cls.runs[1]

    def assert_scalar(self, result, values):
        self.assertEqual(result["entries"], len(values))
        self.assertAlmostEqual(result["mean"], statistics.fmean(values), 3)
        self.assertAlmostEqual(result["rms"], statistics.pstdev(values), 3)

    def assert_scan(self, result, pairs):
        bins = defaultdict(list)
        for x, y in pairs:
            bins[x].append(y)
        used = result["current"] + 1
        self.assertEqual(sorted(result["xbins"][:used]), sorted(bins))
        self.assertEqual(result["xbins"][used - 1], pairs[-1][0])
        self.assertEqual(result["yentries"][used:], [0] * (result["nbins"] - used))
        for x, count, total, squares in zip(result["xbins"][:used], *map(result.get, ["yentries", "ysum", "y2sum"])):
            self.assertEqual(count, len(bins[x]))
            self.assertAlmostEqual(total / sum(bins[x]), 1, 6)
            self.assertAlmostEqual(squares / sum(y * y for y in bins[x]), 1, 6)

    def test_before_any_event(self):
        self.assertEqual(self.empty["energy"], {"type": "Scalar", "time": 0, "entries": 0, "mean": 0, "rms": 0})
        self.assertEqual(self.empty["last"]["yentries"], [0] * 5)
        self.assertEqual(self.empty["image"]["data"], [[0] * 42] * 42)

    def test_scalars_count_each_value_once_and_ahead_of_the_veto(self):
        self.assert_scalar(self.results["energy"], [g["energy"] for event in self.events for g in gammas(event)])
        self.assert_scalar(self.results["gated"], [g["energy"] for e in self.events if gated(e) for g in gammas(e)])
        self.assertGreater(self.results["energy"]["time"], 1.7e9)

    def test_histogram_filtered_on_a_plugins_variable(self):
        self.assertIn({"name": "odd.bit"}, self.variables)
        counts = [0] * 52
        for frame in (frame for e in self.events if e["eventNumber"] % 2 for frame in inside(e, "data:psa")):
            counts[max(0, min(51, int((frame["coreEnergy"] - 100) // 24) + 1))] += 1
        core = self.results["core"]
        self.assertEqual([core["uflow"], *core["data"], core["oflow"]], counts)
        self.assertIsInstance(core["data"][0], float)

    def test_scans_pair_by_part_and_by_frame(self):
        self.assert_scan(
            self.results["by_hits"], [(g["hitCount"], g["energy"]) for e in self.events for g in gammas(e)]
        )
        crystals = [frame for event in self.events for frame in inside(event, "data:psa")]
        self.assert_scan(self.results["by_crystal"], [(c["crystal"], h["energy"]) for c in crystals for h in c["hits"]])

    def test_a_scan_keeps_the_latest_values_in_order(self):
        self.assertEqual(self.results["last"]["xbins"], [event["timestamp"] / 1e8 for event in self.events[-5:]])

    def test_a_scan_over_steps(self):
        steps = self.results["steps"]
        self.assertEqual((steps["xbins"], steps["current"]), ([2.5, 10, 0, 0], 1))
        self.assertEqual(sum(steps["yentries"]), len(self.events))
        self.assertEqual(self.results["steps_built"]["yentries"], steps["yentries"])

    def test_a_slow_reading_counts_from_its_update(self):
        slow = self.results["slow"]
        self.assertEqual(slow["mean"], 7.5)
        self.assertTrue(0 < slow["entries"] < len(self.runs[1]))

    def test_pget_gives_up_when_no_events_come(self):
        self.assertIn("no event has come from track", self.without_events)

    def test_an_entry_that_the_next_topology_cannot_fill_says_so(self):
        self.assertRegex(self.without_plugin[0], 'topology has changed.*unknown variable "odd.bit"')
        self.assertEqual(self.without_plugin[1], self.results["energy"])

    def test_images_are_means(self):
        def expected(events):
            frames = [frame for event in events for frame in inside(event, "data:psa") if frame["crystal"] == 1]
            tiles = [[[0] * 42 for _ in range(42)] for _ in range(6)]
            for hit in (hit for frame in frames for hit in frame["hits"]):
                if max(abs(hit["x"]), abs(hit["y"])) < 42:
                    tiles[hit["segment"] % 6][int((hit["y"] + 42) // 2)][int((hit["x"] + 42) // 2)] += 1
            return len(frames), tiles

        (count, tiles), image = expected(self.events), self.results["image"]
        self.assertEqual((image["type"], image["entries"]), ("Image", count))
        self.assertEqual(image["data"], [[sum(pixel) / count for pixel in zip(*rows)] for rows in zip(*tiles)])
        count, tiles = expected([event for event in self.events if len(inside(event, "data:psa")) >= 2])
        self.assertEqual(self.results["tiles"]["data"], [[[n / count for n in row] for row in tile] for tile in tiles])

    def test_the_members_of_a_list_see_the_same_events(self):
        for fold, gamma_fold, odd in [*self.lists, self.since_clear]:
            self.assertEqual([fold["entries"], sum(gamma_fold["data"])], [odd["entries"]] * 2)
        self.assertEqual(self.since_clear[0]["entries"], len(self.runs[1]))

    def test_the_record_says_which_filter_vetoed_what(self):
        self.assertEqual([[period["filter"] for period in run] for run in self.periods], [["", GATE], [GATE, ""]])
        for events, kept, (first, second) in zip(self.runs, self.kept, self.periods):
            verdicts = {first["from"]: [], second["from"]: []}
            for event in events:
                period = second if event["timestamp"] >= second["from"] else first
                verdicts[period["from"]].append((event["timestamp"], not period["filter"] or gated(event)))
            passed = [time for own in verdicts.values() for time, passes in own if passes]
            self.assertEqual([event["timestamp"] for event in kept], passed)
            for period in (first, second):
                own = [passes for _, passes in verdicts[period["from"]]]
                self.assertEqual((period["passed"], period["failed"]), (own.count(True), own.count(False)))
        self.assert_scalar(self.results["kept"], [1] * sum(map(len, self.kept)))

    def test_open_entries_do_not_keep_the_program(self):
        self.assertEqual(self.status, 0)
