// The fits of a calibration as one HTML file that needs nothing else, scripts included.
import { escape, figure, pageStart, pageStyle } from "../../../actors/report/html.ts";
import { formatCount } from "../../sdk/format.ts";
import { type Plot, svgOf } from "./plot.ts";

/** One thing that was fitted. It is bad if it has a reason, and suspect if it has a warning. */
export interface Entry {
  /** Such as its crystal or file. */
  group: string;
  name: string;
  /** The result, in words. */
  text?: string;
  reason?: string;
  warning?: string;
  plots?: () => Plot[];
}

const stateOf = ({ reason, warning }: Entry): string => reason ? "bad" : warning ? "suspect" : "good";

function card(entry: Entry, id: number): string {
  const { name, text, reason, warning, plots } = entry, flag = reason ?? warning;
  const figures = (plots?.() ?? []).map((plot) =>
    `<figure>${svgOf(plot)}<figcaption>${escape(plot.label)}</figcaption></figure>`
  );
  return `<article id="e${id}" class="${stateOf(entry)}"><h3>${escape(name)} <small>${
    escape(text ?? "")
  }</small></h3>` +
    `${flag ? `<p>${escape(flag)}</p>` : ""}<div>${figures.join("")}</div></article>`;
}

export function calibrationPage(title: string, entries: Entry[]): string {
  const ids = new Map(entries.map((entry, id) => [entry, id])),
    groups = [...Map.groupBy(entries, ({ group }) => group)];
  const link = (entry: Entry, text: string): string =>
    `<a href="#e${ids.get(entry)}" class="${stateOf(entry)}" title="${escape(entry.name)}">${escape(text)}</a>`;
  const total = (state: string): string => formatCount(entries.filter((entry) => stateOf(entry) === state).length);
  const map = groups.map(([group, own]) =>
    `<tr><th>${escape(group)}<td>${
      own.map((entry) => link(entry, { good: "", suspect: "?", bad: "×" }[stateOf(entry)]!)).join("")
    }`
  );
  const flagged = [
    ...Map.groupBy(entries.filter((entry) => stateOf(entry) !== "good"), ({ reason, warning }) => reason ?? warning!),
  ]
    .map(([flag, own]) =>
      `<li><b>${escape(flag)}</b><br>${
        own.map((entry) => link(entry, groups.length > 1 ? `${entry.group} ${entry.name}` : entry.name)).join(", ")
      }`
    );
  const sections = groups.map(([group, own]) =>
    `<section class="fits"><h2>${escape(group)}</h2><div>${
      own.map((entry) => card(entry, ids.get(entry)!)).join("\n")
    }</div></section>`
  );
  return `${pageStart(title, pageStyle() + Deno.readTextFileSync(new URL("./style.css", import.meta.url)))}
<main>
<div class="row">${figure(total("good"), "good")}${figure(total("suspect"), "suspect")}${
    figure(total("bad"), "without a result")
  }</div>
<section><h2>Overview <small>Each square leads to its fit.</small></h2><table class="overview">${
    map.join("\n")
  }</table></section>
${flagged.length > 0 ? `<section><h2>Flagged</h2><ul>${flagged.join("\n")}</ul></section>` : ""}
${sections.join("\n")}
</main>
</html>
`;
}
