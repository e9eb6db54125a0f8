import assert from "node:assert/strict";

export const near = (actual: number, expected: number, tolerance: number, what = ""): void =>
  assert.ok(Math.abs(actual - expected) <= tolerance, `${what} ${actual} is not within ${tolerance} of ${expected}`);

export const mean = <Item>(items: Item[], value: (item: Item) => number | boolean): number =>
  items.reduce((sum, item) => sum + Number(value(item)), 0) / items.length;

export const quantile = (values: number[], share: number): number =>
  Float64Array.from(values).sort()[Math.floor(share * values.length)];

export const times = <Item>(count: number, make: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => make(index));
