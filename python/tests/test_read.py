"""agaflow.read, on frames that are packed here byte by byte."""

import gzip
import os
import shlex
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy
import pyarrow
from numpy.testing import assert_array_equal

import agaflow
from agaflow._program import find_command

ROOT = Path(__file__).resolve().parents[2]
PSA, CRYSTAL, EVENT, RANC0 = 0xFA010102, 0xFA010101, 0xCA000100, 0xFA0201A0


def frame(kind, timestamp, payload):
    return struct.pack("<IIIQ", 20 + len(payload), kind, 0, timestamp) + payload


def hits(timestamp, energies):
    head = struct.pack("<HH4fHH", 4, 0, sum(energies), 0, 0, 0, 0, len(energies))
    return frame(PSA, timestamp, head + b"".join(struct.pack("<Hhh3ff20x", 0, 1, 4, 1, 2, 3, e) for e in energies))


def traces(timestamp, samples):
    heads = [struct.pack("<HHfI", 0, index, 0, samples.shape[1]) for index in range(36)]
    heads += [struct.pack("<HHffI", 0, index, 0, 0, samples.shape[1]) for index in range(2)]
    return frame(CRYSTAL, timestamp, bytes(4) + b"".join(head + row.tobytes() for head, row in zip(heads, samples)))


SAMPLES = numpy.random.default_rng(1).integers(-(2**15), 2**15, (1300, 38, 100), dtype="<i2")
ENERGIES = [[index + 0.5] * (index % 4) for index in range(20_000)]


class Reading(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        cls.traces, cls.hits = cls.folder / "traces.adf", cls.folder / "my hits.adf.gz"
        cls.traces.write_bytes(b"".join(traces(2**40 + index, one) for index, one in enumerate(SAMPLES)))
        events = [frame(EVENT, index, hits(index, energies)) for index, energies in enumerate(ENERGIES)]
        cls.hits.write_bytes(gzip.compress(b"".join(events) + frame(RANC0, 20_000, b"late"), 1))

    def test_traces_of_a_recorded_run_come_in_batches_of_the_size_asked_for(self):
        record = ["run", "record", "--set", f"input={self.traces}", "--set", "chunk_size=4 MB", "--out", "out"]
        subprocess.run([*find_command(), *record], cwd=self.folder, check=True, capture_output=True)
        batches = list(agaflow.read(self.folder / "out/run_0001", ["event.timestamp", "trace.samples"], batch_size=400))
        self.assertEqual([batch.events for batch in batches], [400, 400, 400, 100])
        assert_array_equal(numpy.concatenate([batch.traces() for batch in batches]), SAMPLES, strict=True)
        assert_array_equal(batches[1]["event.timestamp"], 2**40 + numpy.arange(400, 800))

    def test_lists_keep_their_events_and_a_late_frame_adds_its_columns(self):
        batches = list(agaflow.read(self.hits, batch_size=999))
        rows = [row for b in batches for row in numpy.split(b["hit.energy"], b.offsets("hit.energy")[1:-1])]
        self.assertEqual([row.tolist() for row in rows], [*ENERGIES, []])
        self.assertEqual(batches[-1]["ranc0.bytes"].tobytes(), b"late")
        self.assertNotIn("ranc0.bytes", batches[0])
        assert_array_equal(batches[1].padded("hit.energy", 3, -1)[:3], [[999.5] * 3, [-1] * 3, [1001.5, -1, -1]])
        self.assertRaisesRegex(ValueError, "has 3 values", batches[1].padded, "hit.energy", 2)

    def test_arrow_with_a_selection(self):
        table = pyarrow.Table.from_batches(
            agaflow.read([self.hits], "hit.energy", format="arrow", start=5, end="70 ns")
        )
        self.assertEqual(table.to_pydict(), {"hit.energy": ENERGIES[5:8]})

    def test_a_damaged_file_gives_what_was_good_and_then_the_cause(self):
        (self.folder / "cut.adf").write_bytes(self.traces.read_bytes()[: 10 * 8088 + 100])
        batches = agaflow.read(self.folder / "cut.adf", batch_size=64)
        assert_array_equal(next(batches).traces(), SAMPLES[:10])
        self.assertRaisesRegex(agaflow.AgaflowError, "cut.adf.*80880", next, batches)

    def test_mistakes_are_named(self):
        self.assertRaisesRegex(agaflow.AgaflowError, "-absent.adf", list, agaflow.read("-absent.adf"))
        self.assertRaisesRegex(agaflow.AgaflowError, 'mean "hit.energy"', list, agaflow.read(self.hits, "hit.enrgy"))
        with self.assertWarnsRegex(UserWarning, "no frame of the input holds gamma.energy"):
            list(agaflow.read(self.hits, "gamma.energy", limit=3))

    def test_stopping_early_leaves_no_process(self):
        batches = agaflow.read(self.traces)
        next(batches)
        batches.close()
        self.assertRaises(ChildProcessError, os.waitpid, -1, os.WNOHANG)

    def test_the_installed_package_finds_a_clone_or_the_command_and_pyami_needs_neither(self):
        site, programs = self.folder / "site", self.folder / "bin"
        install = ["install", "--no-index", "--no-deps", "--no-build-isolation", "--target", site, ROOT / "python"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
        programs.mkdir()
        script = (
            "import sys, pyami; assert not {'numpy', 'pyarrow'} & {*sys.modules}; "
            "import agaflow; print(next(agaflow.read(sys.argv[1], limit=7)).events)"
        )

        def count(**env):
            env = {**os.environ, "PYTHONPATH": str(site), **env}
            done = subprocess.run([sys.executable, "-c", script, self.hits], env=env, capture_output=True, text=True)
            return done.stdout + done.stderr

        self.assertEqual(count(), "7\n")
        self.assertRegex(count(PATH=str(programs)), "AgaflowError: the agaflow command was not found.*AGAFLOW_PROGRAM")
        self.assertRegex(count(AGAFLOW_PROGRAM="/absent"), "AgaflowError: AGAFLOW_PROGRAM names /absent")
        (programs / "agaflow").write_text(f'#!/bin/sh\nexec {shlex.join(find_command())} "$@"\n')
        (programs / "agaflow").chmod(0o755)
        self.assertEqual(count(PATH=str(programs)), "7\n")
