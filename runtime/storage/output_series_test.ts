import assert from "node:assert/strict";
import { Scratch } from "../../tests/support/run.ts";
import { laterInSeries, pathInSeries } from "./output_series.ts";

Deno.test("a series counts on from 0000, and never claims another run's file", () => {
  const names = [
    "T_0002.root.incomplete",
    "T_10000.root",
    "T_0001.root.bak",
    "T_1.root",
    "r_0268.root",
    "r_0267.0001.root",
  ];
  using scratch = new Scratch(Object.fromEntries(names.map((name) => [name, ""])));
  const later = (first) => laterInSeries(scratch.path(first)).map((path) => path.slice(scratch.folder.length + 1));
  assert.deepEqual(later("T_0000.root"), ["T_0002.root", "T_10000.root"]);
  assert.deepEqual(later("r_0267.root"), ["r_0267.0001.root"]);
  assert.equal(pathInSeries("/a/run10000", 3), "/a/run10000.0003");
});
