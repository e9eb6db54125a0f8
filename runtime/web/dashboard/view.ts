/// <reference lib="dom" />
// What the page shows is all in the address's fragment, so that a link shares it.
export type Range = [from: number, to: number];
type RangeKey = "x" | "y" | "fit";
type Key = RangeKey | "token" | "page" | "actor" | "spectrum" | "log" | "apart";

const unitOf = (range: string): string => range.split("~")[2];
const fragment = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

export const viewed = (key: Key): string | undefined => fragment().get(key) ?? undefined;
export const allViewed = (key: Key): string[] => fragment().getAll(key);

/** A range holds for every plot whose axis has its unit, so it stays while one steps through the crystals. */
export function viewedRange(key: RangeKey, unit: string): Range | undefined {
  const [from, to] = allViewed(key).find((text) => unitOf(text) === unit)?.split("~").map(Number) ?? [];
  return from < to && Number.isFinite(to - from) ? [from, to] : undefined;
}

export const withRange = (key: RangeKey, unit: string, range: Range): string[] => [
  ...allViewed(key).filter((text) => unitOf(text) !== unit),
  [...range.map((edge) => Number(edge.toPrecision(7))), unit].join("~"),
];

/** Undefined takes a key out. Only a change of page is a step for the Back button. */
export function show(changes: Partial<Record<Key, string | string[]>>): void {
  const next = fragment();
  for (const [key, values = []] of Object.entries(changes)) {
    next.delete(key);
    for (const value of [values].flat()) next.append(key, value);
  }
  const hash = `#${next}`.replaceAll("%2F", "/").replaceAll("%7E", "~");
  history["page" in changes ? "pushState" : "replaceState"](null, "", hash);
  dispatchEvent(new Event("view"));
}
