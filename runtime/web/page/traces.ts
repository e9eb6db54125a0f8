// The 37 traces of a crystal, with the fit laid over them.
import { SECTORS, SLICES } from "../../../kernels/geometry/dimensions.ts";
import { SAMPLE_NS, SEGMENTS } from "../../adf/layout.ts";
import type { CrystalResult } from "../worker/crystal.ts";
import { listOf } from "../worker/frames.ts";
import { byId, fixed, html, say, span, svg } from "./dom.ts";
import { SECTOR_NAMES } from "./sections.ts";

/** The part of a trace that is shown, around the signal's start. */
const SAMPLES_BEFORE = 10, SAMPLES_AFTER = 48;
/** Without hits to say so, a segment that ends above this share of the core has collected charge. */
const CHARGED_SHARE = 0.1;

export const segmentName = (segment: number): string =>
  `${SECTOR_NAMES[Math.floor(segment / SLICES)]}${segment % SLICES + 1}`;

const peakOf = (traces: number[][]): number =>
  traces.flat().reduce((most, value) => Math.max(most, Math.abs(value)), 1);

export function drawTraces({ traces, fit, hits, unit }: CrystalResult): void {
  const start = Math.round(hits[0]?.time),
    shown = (trace: number[]): number[] =>
      hits.length > 0 ? trace.slice(Math.max(0, start - SAMPLES_BEFORE), start + SAMPLES_AFTER) : trace;
  const measured = traces.map(shown), core = measured[SEGMENTS], last = Math.max(1, core.length - 1);
  const isCharged = (channel: number): boolean =>
    channel === SEGMENTS ||
    (fit ? hits.some(({ segment }) => segment === channel) : measured[channel][last] > CHARGED_SHARE * core[last]);
  const [full, faint] = [true, false].map((kind) =>
    peakOf(measured.filter((_, channel) => isCharged(channel) === kind))
  );

  function cell(channel: number): HTMLElement {
    const charged = isCharged(channel),
      [top, height] = charged ? [1.15 * full, 1.4 * full] : [1.1 * faint, 2.2 * faint];
    const line = (kind: string, trace: number[]): SVGElement =>
      svg("polyline", {
        class: kind,
        points: trace.map((value, sample) => `${sample},${-value.toFixed(1)}`).join(" "),
      });
    return html(
      "div",
      { className: `trace ${charged ? "charged" : ""} ${channel === SEGMENTS ? "core" : ""}` },
      svg(
        "svg",
        { viewBox: `0 ${-top} ${last} ${height}`, preserveAspectRatio: "none" },
        line("data", measured[channel]),
        ...fit ? [line("found", shown(fit[channel]))] : [],
      ),
      span("", channel === SEGMENTS ? "Core" : segmentName(channel)),
    );
  }

  // The front of the crystal is at the bottom, as in the cut beside it.
  const segments = listOf(SEGMENTS, (place) => SLICES * (place % SECTORS) + SLICES - 1 - Math.floor(place / SECTORS));
  byId("traces").replaceChildren(...[...segments, SEGMENTS].map(cell));
  say(
    "scales",
    `Each spans ${SAMPLE_NS * last} ns. Those that collect charge reach ${fixed(full, 0)} ${unit}; ` +
      `the others are magnified, to ±${fixed(faint, 0)} ${unit}.`,
  );
}
