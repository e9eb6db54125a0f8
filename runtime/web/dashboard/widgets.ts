/// <reference lib="dom" />
// Small things that the dashboard's panels share.
import { byId, html, say } from "../page/dom.ts";

/** Viridis, less its darkest part, which the background would hide. */
const RAMP = [[68, 57, 131], [49, 104, 142], [33, 145, 140], [53, 183, 121], [144, 215, 67], [253, 231, 37]];

/** `level` runs from 0 to 1. */
export function rampAt(level: number): number[] {
  const at = Math.max(0, Math.min(1, level)) * (RAMP.length - 1),
    low = RAMP[Math.floor(at)],
    high = RAMP[Math.ceil(at)];
  return low.map((value, channel) => Math.round(value + at % 1 * (high[channel] - value)));
}

export const colourAt = (level: number): string => `rgb(${rampAt(level).join(" ")})`;

export function colourScale(least: string, most: string): HTMLElement {
  const ramp = html("i");
  ramp.style.background = `linear-gradient(to right, ${RAMP.map((rgb) => `rgb(${rgb.join(" ")})`)})`;
  return html("span", { className: "scale" }, least, ramp, most);
}

/** An action whose failure is shown at the top of the page. */
export const reporting = (action: () => unknown) => async (): Promise<void> => {
  say("error");
  try {
    await action();
  } catch (error) {
    say("error", (error as Error).message.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)));
  }
};

export const onClick = (id: string, action: () => unknown): void => void (byId(id).onclick = reporting(action));

export function offerDownload(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text]));
  html("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** Leaves the element alone if it would not change, so that a selection, a tooltip or a click under way survives. */
export function refill(element: Element, ...children: (Node | string)[]): void {
  const next = element.cloneNode() as Element;
  next.append(...children);
  if (!next.isEqualNode(element)) element.replaceChildren(...next.childNodes);
}
