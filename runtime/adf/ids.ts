// The collaboration's message ids: form, sub-system, kind and producer, a byte each from the top.
import { COMPOSITE_FORM } from "./layout.ts";

const SIMPLE_FORM = 0xfa;
const CONF_KIND = 0x02;
const ALGO_KIND = 0x03;
const META_EOF = 0xfa001100;
const META_SYNC = 0xfa011101;

const PRODUCERS = { crystal: 0x01, psa: 0x02, eb: 0x03, merger: 0x04, tracked: 0x05, ccrystal: 0x11 };
const family = (kind: string, base: number, producers: object): [string, number][] =>
  Object.entries(producers).map(([producer, byte]) => [`${kind}:${producer}`, base + byte]);
const ancillaries = (count: number): object =>
  Object.fromEntries(Array.from({ length: count }, (_, slot) => [`ranc${slot}`, 0xa0 + slot]));
const { ccrystal: _, ...CONFIGURED_PRODUCERS } = PRODUCERS;

export const MESSAGE_IDS: ReadonlyMap<string, number> = new Map([
  ...family("data", 0xfa010100, PRODUCERS),
  ...family("data", 0xfa020100, ancillaries(10)),
  ...family("conf", 0xfa010200, CONFIGURED_PRODUCERS),
  ...family("conf", 0xfa020200, ancillaries(3)),
  ...family("algo", 0xfa010300, PRODUCERS),
  ["conf:global", 0xfa000200],
  ["event:data", 0xca000100],
  ["event:data:crystal", 0xca010101],
  ["event:data:psa", 0xca010102],
  ["event:data:tracked", 0xca010103],
  ["event:ranc", 0xca020100],
  ["meta:eof", META_EOF],
  ["meta:sync", META_SYNC],
  ["meta:vertex", 0xfa011102],
]);

export const isComposite = (id: number): boolean => id >>> 24 === COMPOSITE_FORM;
/** Whether it is the data of an ancillary detector, whose payload only that detector's own code can read. */
export const isAncillary = (id: number): boolean => id >>> 8 === 0xfa0201;
export const hasKnownForm = (id: number): boolean => id >>> 24 === SIMPLE_FORM || isComposite(id);

/** Whether a frame belongs to a moment. The others describe the stream, and their keys may hold no timestamp at all. */
export function isTimed(id: number): boolean {
  const kind = (id >>> 8) & 0xff;
  return kind !== CONF_KIND && kind !== ALGO_KIND && id !== META_EOF && id !== META_SYNC;
}

export const hexId = (id: number): string => id.toString(16).toUpperCase().padStart(8, "0");
