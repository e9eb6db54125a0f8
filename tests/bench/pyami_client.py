"""pyami_client.py PORT COUNT: holds that many entries. For each line on stdin, prints the ms of their gets."""

import json
import sys
import time

import pyami

VARIABLES = [
    *("gamma.energy", "gamma.corrected_energy", "gamma.score", "gamma.fold", "event.fold"),
    *("core.energy", "crystal.hits", "hit.energy", "hit.x", "hit.z"),
]


def arguments(n):
    """Of every 20, 8 are scalars, 8 histograms, 3 scans and 1 an image. Half have a filter, each its own."""
    name, kind = VARIABLES[n % 10], n // 5
    gate = f"({100 + 5 * n}<gamma.energy<1400)&(2<event.fold<{10 + n})" if (n + kind) % 2 else ""
    if kind < 8:
        return name, "Scalar", gate
    if kind < 16:
        return name, "TH1F", 4096, 0, 2048, gate
    if kind < 19:
        return name, "Scan", ["EventId", "gamma.fold", "event.fold"][n % 3], 100, gate
    return 3000 + n % 5, 0, gate


def milliseconds(entry):
    start = time.perf_counter()
    entry.get(30)
    return 1000 * (time.perf_counter() - start)


for _ in range(600):
    try:
        pyami.connect(int(sys.argv[1]))
        break
    except RuntimeError:
        time.sleep(0.1)
entries = [pyami.Entry(*arguments(n)) for n in range(int(sys.argv[2]))]
print("[]", flush=True)
for _ in sys.stdin:
    print(json.dumps([milliseconds(entry) for entry in entries * 10]), flush=True)
