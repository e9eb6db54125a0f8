"""pcdsdaq's AmiDet, as PyPI has it, against the shipped online topology."""

import unittest

import numpy
from bluesky import RunEngine
from bluesky.plans import count
from pcdsdaq import ami
from running import Program, until, wait_for

import pyami

SMALL = ["--set", "crystals=00A..00C", "--set", "rate=20 kHz"]


class Online(unittest.TestCase):
    def test_amidet_in_a_bluesky_scan(self):
        with Program("online", "--wait", *SMALL) as program:
            ami.set_pyami_proxy(program.address)
            ami.set_l3t_file(str(program.folder / "amifil.l3t"))
            energy, fold = ami.AmiDet("gamma.energy", name="energy"), ami.AmiDet("event.fold", name="fold")
            trace, tags, everything = pyami.Entry(1001, 36), pyami.Entry("l3t.pass"), pyami.Entry("gamma.energy")
            until(lambda: program.read("/api/status")["state"] == "configured")
            program.ctl("start")

            # Its filter has the term on DAQ:EVR:Evt162, and with none of its own it takes the level-3 filter.
            ami.set_pyami_filter(energy, 1160, 1185, "gamma.fold", 1, 1, or_bykik=True)
            energy.stage()
            energy.trigger().wait(10)
            until(lambda: energy.get().entries >= 5)
            self.assertAlmostEqual(energy.get().mean, 1172.5, delta=12.5)
            energy.unstage()

            fold.set_det_filter(fold, 2, 2)
            energy.set_det_filter(False)
            ami.set_monitor_det(fold)
            energy.min_duration, rows, engine = 0.3, [], RunEngine()
            engine.subscribe(lambda _, event: rows.append(event["data"]), "event")
            until(lambda: engine(count([energy], 2)) and rows[-1]["energy_entries_mon"])
            for row in filter(lambda row: row["energy_entries_mon"], rows):
                self.assertEqual((row["energy_mean_mon"], row["energy_mean"]), (2, row["energy_mean_raw"] / 2))
            until(lambda: program.read("/api/entries")["used"]["entries"] == 3)

            ami.set_pyami_filter()
            wait_for(everything, 1)
            program.ctl("end-run")
            self.assertTrue(0 < tags.get()["mean"] < 1)

            recorded = program.frames("online-run/run_0001", "--stream", "record/00B")
            marks = [frame["content"] for frame in recorded if frame["type"] == "run:transition"]
            filters = [mark.get("filter") for mark in marks if mark["kind"] == "enable"]
            self.assertEqual(filters, [None, ami.last_filter_string, ""])

            cores = [frame["cores"][0]["samples"] for frame in recorded if frame["type"] == "data:crystal"]
            self.assertEqual((trace.get()["type"], trace.get()["entries"]), ("Waveform", len(cores)))
            numpy.testing.assert_allclose(trace.get()["data"], numpy.mean(cores, axis=0))
            described = {
                "name": "00B raw traces",
                "type": "Waveform",
                "det_id": 1001,
                "nbins": 100,
                "xlow": 0,
                "xup": 1000,
            }
            self.assertIn(described, pyami.discovery())
