"""uproot's side of the benchmarks of ROOT trees. It reads Tree_0000.root and prints one number."""

import sys
import time

import awkward as ak
import uproot

tree = uproot.open("Tree_0000.root:TreeMaster")

if sys.argv[1] == "rewrite":
    # Arrays that share a counter are zipped, so that uproot writes no more branches than we do.
    groups: dict[str, dict[str, ak.Array]] = {}
    data = {}
    for name, values in tree.arrays(how=dict).items():
        counter = tree[name].count_branch
        if counter is not None:
            groups.setdefault(counter.name, {})[name] = values
        elif name.startswith("TS"):
            data[name] = values
    data |= {name: ak.zip(group) for name, group in groups.items()}
    compression = uproot.ZSTD(1) if sys.argv[2] == "zstd" else uproot.ZLIB(1)
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        with uproot.recreate("uproot.root", compression=compression) as file:
            file.mktree("TreeMaster", {name: values.type.content for name, values in data.items()}).extend(data)
        seconds.append(time.perf_counter() - start)
    print(tree.num_entries / min(seconds))
else:
    events, copies = map(int, sys.argv[2:])
    first = tree.arrays(entry_stop=events // copies, how=dict)
    last = tree.arrays(entry_start=events - events // copies, how=dict)
    print(sum(not ak.array_equal(first[name], last[name]) for name in first))
