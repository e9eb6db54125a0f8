/// <reference lib="dom" />
// Building the page. Text only ever goes in as text nodes.
type Child = Node | string;
type Attributes = Record<string, string | number>;

export const byId = <Kind extends Element = HTMLElement>(id: string): Kind => document.querySelector<Kind>(`#${id}`)!;

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function svg(tag: string, attributes: Attributes, ...children: Child[]): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

export const span = (className: string, text: string): HTMLElement => html("span", { className }, text);
export const say = (id: string, text = ""): void => void (byId(id).textContent = text);

export function fillTable(id: string, heads: string[], rows: Child[][]): void {
  const row = (tag: "th" | "td", cells: Child[]): HTMLElement =>
    html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  byId(id).replaceChildren(row("th", heads), ...rows.map((cells) => row("td", cells)));
}

/** Whether a view shows a file, and not a simulation. */
export const showsFile = (view: string): boolean => byId(`${view}-view`).classList.contains("from-file");

export const valuesOf = (formId: string): Record<string, string> =>
  Object.fromEntries(new FormData(byId<HTMLFormElement>(formId))) as Record<string, string>;

export const fixed = (value: number, digits = 1): string => Number.isFinite(value) ? value.toFixed(digits) : "–";
export const counted = (count: number): string => count.toLocaleString("en");
export const compact = (count: number): string =>
  count.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }).replace(/(?=[A-Z])/, " ")
    .replace("K", "k");

/** Buttons and a field that choose one of `count` things. It starts at the first. */
export function stepper(id: string, count: number, go: (index: number) => void): void {
  const field = html("input", { type: "number", min: "1", max: String(count), ariaLabel: "Number" });
  function moveTo(number: number): void {
    field.valueAsNumber = Math.max(1, Math.min(count, Math.round(number) || 1));
    go(field.valueAsNumber - 1);
  }
  const button = (text: string, ariaLabel: string, step: number): HTMLElement =>
    html("button", { type: "button", ariaLabel, onclick: () => moveTo(field.valueAsNumber + step) }, text);
  field.onchange = () => moveTo(field.valueAsNumber);
  byId(id).replaceChildren(button("‹", "Previous", -1), field, button("›", "Next", 1), ` of ${counted(count)}`);
  moveTo(1);
}
