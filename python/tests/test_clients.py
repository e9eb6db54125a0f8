"""How the module and the run treat a client: its mistakes, its limits, its token and its end."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import patch

from running import Program, until, wait_for

import pyami

TOPOLOGY = """actors:
  boards: { use: simulator, emit: hits, endless: true, real_time: true, rate: 2 kHz }
  build:  { use: event-builder, from: boards }
  l3t:    { use: l3t, from: build }
  count:  { use: histogram, from: l3t, spectra: { fold: { x: { quantity: event.fold, to: 10, bins: 10 } } } }
"""


class Clients(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.program = Program("t.yaml", files={"t.yaml": TOPOLOGY}, env={"AGAFLOW_TOKEN": "open sesame"})
        cls.addClassCleanup(cls.program.__exit__)
        until(lambda: cls.program.read("/api/status")["state"] == "running")

    def setUp(self):
        pyami.connect(self.program.address)
        until(lambda: self.in_use() == 0)

    def in_use(self):
        return self.program.read("/api/entries")["used"]["entries"]

    def test_mistakes_are_named(self):
        for arguments, message in [
            (("core.enrgy",), 'Did you mean "core.energy"'),
            (("gamma.energy",), "unknown variable"),
            (("hit.x", "Scalar", "(0<hit.y<1)&(0<hit.q<1)"), 'position 16 .*unknown variable "hit.q"'),
            (("hit.x", "__import__('os')"), "position 1 .*expected a number"),
            (("hit.x", "TH2F"), "one of Scalar, TH1F, Scan"),
            (("hit.x", "TH1F", 0, 0, 1), "nbins: .* from 1 to 100000"),
            (("hit.x", "TH1F", 10, 1, 1), "cannot go from 1 to 1"),
            (("hit.x", "TH1F", 10, 0, float("inf")), "limit inf"),
            (("hit.x", "|".join(["(0<hit.x<1)"] * 400)), "limit of 4000"),
            (("boards:hit.x", "0<build:hit.y<1"), "not both build and boards"),
            (("boards:hit.x", "Scan", "step.distance", 3), "before they are put in steps"),
            ((7,), "no detector has the id 7"),
            ((3000, 1), "no channel 1"),
        ]:
            with self.subTest(arguments), self.assertRaisesRegex(RuntimeError, message):
                pyami.Entry(*arguments)
        for arguments in [(), (1.5,), ("hit.x", "TH1F", 10), ("hit.x", "TH1F", 1.5, 0, 1), ("hit.x", "Scalar", 1)]:
            with self.subTest(arguments), self.assertRaises(TypeError):
                pyami.Entry(*arguments)
        self.assertRaisesRegex(RuntimeError, "takes a list", pyami.EntryList, "hit.x")
        self.assertRaisesRegex(RuntimeError, "index 1: unknown", pyami.EntryList, [("hit.x",), ("x",)])
        self.assertRaisesRegex(RuntimeError, "not an address", pyami.connect, "localhost:http")
        self.assertRaisesRegex(RuntimeError, "position 3 .*unknown", pyami.set_l3t, "0<gamma.energy<1")
        with self.assertWarnsRegex(RuntimeWarning, "no event can pass"):
            pyami.set_l3t("(0<hit.x<1)&(0.1<DAQ:EVR:Evt40<2)")
        pyami.clear_l3t()

    def test_what_is_not_in_the_readout_is_an_error_and_not_a_zero(self):
        absent = [pyami.Entry("core.amplitude"), pyami.Entry("hit.x", "0<step.distanse<1"), pyami.Entry(1000)]
        never = pyami.Entry("hit.x", "0.1<DAQ:EVR:Evt162<2")
        wait_for(pyami.Entry("hit.x"), 1)
        for entry in absent:
            self.assertRaisesRegex(RuntimeError, "is not in the readout", entry.get)
        self.assertEqual(never.get()["entries"], 0)
        self.assertEqual({detector["type"] for detector in pyami.discovery()}, {"Image", "ImageArray"})

    def test_nothing_from_before_a_clear_is_left(self):
        entry = pyami.EntryList([("EventTime",), ("EventTime", "Scan", "EventTime", 10_000)])
        until(lambda: entry.get()[0]["entries"])
        scan = entry.get()[1]
        entry.clear()
        until(lambda: entry.get()[0]["entries"])
        self.assertGreater(entry.get()[1]["xbins"][0], scan["xbins"][scan["current"]])

    def test_push_mode_waits_for_new_events(self):
        class Mine(pyami.Entry):
            def __init__(self, name):
                super().__init__(name, "Scalar")

        entry = Mine("event.fold")
        self.assertRaisesRegex(RuntimeError, "pstart", entry.pget)
        entry.pstart()
        counts = [0] + [entry.pget(30)["entries"] for _ in range(3)]
        self.assertEqual(counts, sorted(set(counts)))
        entry.pstop()
        self.assertRaisesRegex(RuntimeError, "pstart", entry.pget)

    def test_entries_go_with_their_object_or_their_process(self):
        script = f"import pyami; pyami.connect('{self.program.address}'); e = pyami.EntryList(['hit.x'] * 7); input()"
        with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as owner:
            entry = pyami.Entry("hit.x")
            until(lambda: self.in_use() == 8)
            owner.kill()
        until(lambda: self.in_use() == 1)
        del entry
        until(lambda: self.in_use() == 0)

    def test_all_clients_share_the_limits(self):
        self.assertRaisesRegex(
            RuntimeError, "bins .* 4000000", pyami.EntryList, [("hit.x", "TH1F", 100_000, 0, 1)] * 41
        )
        many = pyami.EntryList(["hit.x"] * 999), pyami.Entry("hit.y")
        self.assertRaisesRegex(RuntimeError, "limit of 1000; 1000 are in use", pyami.Entry, "hit.z")
        self.assertEqual(len(many[0].get(20)), 999)

    def test_another_account_may_read_but_needs_the_token_for_the_filter(self):
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, AGAFLOW_CACHE=cache):
            self.assertRaisesRegex(RuntimeError, "no run of yours", pyami.connect)
            pyami.Entry("hit.x").clear()
            self.assertRaisesRegex(RuntimeError, "token is missing or wrong", pyami.set_l3t, "0<hit.x<1")
            with patch.dict(os.environ, AGAFLOW_TOKEN="open sesame"):
                pyami.clear_l3t()

    def test_a_runs_token_goes_to_no_other_address(self):
        sent = []

        class Other(BaseHTTPRequestHandler):
            def do_GET(self):
                self.rfile.read(int(self.headers.get("content-length", 0)))
                sent.append(str(self.headers))
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps({}).encode())

            do_POST = do_GET

        with HTTPServer(("127.0.0.1", 0), Other) as other:
            threading.Thread(target=lambda: [other.handle_request() for _ in range(2)], daemon=True).start()
            pyami.connect(f"localhost:{other.server_port}")
            pyami.set_l3t("0<hit.x<1")
        self.assertIn("Bearer", sent[1])
        self.assertNotIn("sesame", "".join(sent))
        self.assertRaisesRegex(RuntimeError, "no run answers", pyami.connect, other.server_port)
