"""Runs agaflow for the tests. tests/pyami_test.ts says how, in AGAFLOW_COMMAND."""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

COMMAND = json.loads(os.environ["AGAFLOW_COMMAND"])


def until(look):
    deadline = time.monotonic() + 120
    while not (found := look()):
        assert time.monotonic() < deadline, "this never came true"
        time.sleep(0.05)
    return found


class Program:
    def __init__(self, *arguments, files=(), env=()):
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        for name, text in dict(files).items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        with open(self.folder / "log", "w") as log:
            command = [*COMMAND, "run", *arguments, "--listen", "0"]
            env = {**os.environ, **dict(env)}
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, env=env)
        self.address = until(self._address)

    def _address(self):
        log = (self.folder / "log").read_text()
        assert self.process.poll() is None, log
        found = re.search(r"Listening on http://(127\.0\.0\.1:\d+)", log)
        return found and found[1]

    def agaflow(self, *arguments):
        done = subprocess.run([*COMMAND, *arguments], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def ctl(self, *words):
        self.agaflow("ctl", "--connect", self.address, *words)

    def frames(self, *arguments):
        return [json.loads(line) for line in self.agaflow("adf", "dump", *arguments).splitlines()]

    def read(self, path):
        with build_opener(ProxyHandler({})).open(f"http://{self.address}{path}") as response:
            return json.load(response)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._scratch.cleanup()


def wait_for(entry, more):
    """Until a Scalar entry has that many more entries than it has now."""
    start = entry.get(20)["entries"]
    until(lambda: entry.get(20)["entries"] >= start + more)
