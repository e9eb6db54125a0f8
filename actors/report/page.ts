// The report as one HTML file that needs nothing else.
import { total } from "agaflow";
import { formatCount } from "../../runtime/sdk/format.ts";
import { draw } from "./draw.ts";
import type { Figures } from "./figures.ts";
import { escape, figure, pageStart, pageStyle } from "./html.ts";

const asset = (specifier: string): string => Deno.readTextFileSync(new URL(import.meta.resolve(specifier)));

function table(head: string[], rows: string[][]): string {
  const row = (cells: string[], tag: string): string =>
    `<tr>${cells.map((cell) => `<${tag}>${escape(cell)}</${tag}>`).join("")}</tr>`;
  return `<table>${row(head, "th")}${rows.map((cells) => row(cells, "td")).join("")}</table>`;
}

function headline({ spectra, truth }: Figures): string {
  const { counts, outside } = spectra.tracked;
  const figures = [[formatCount(counts.reduce((sum, count) => sum + count, outside)), "gamma rays tracked"]];
  if (truth) {
    figures.unshift([formatCount(truth.emitted), "gamma rays emitted"]);
    figures.push(
      [`${(100 * truth.efficiency).toFixed(1)} %`, "peak efficiency"],
      [`${(100 * truth.peakToTotal).toFixed(1)} %`, "peak to total"],
      [`${truth.meanError.toFixed(2)} mm`, "mean position error"],
    );
  }
  return figures.map(([value, label]) => figure(value, label)).join("");
}

function peaks({ lines }: NonNullable<Figures["truth"]>): string {
  const rows = lines.map((
    line,
  ) => [...[line.energy, line.centre, line.fwhm].map((keV) => keV.toFixed(2)), formatCount(line.counts)]);
  const body = rows.length > 0
    ? table(["emitted (keV)", "found (keV)", "FWHM (keV)", "counts"], rows)
    : "<p>No emitted line shows as a peak.</p>";
  return `<section><h2>Tracked peaks</h2>${body}</section>`;
}

function beyond({ spectra: { tracked } }: Figures): string {
  return tracked.outside > 0
    ? ` ${formatCount(tracked.outside)} tracked gamma rays lie beyond ${formatCount(tracked.x.to)} keV.`
    : "";
}

function accounting({ accounts }: Figures): string {
  const entries = Object.entries(accounts);
  const rows = entries.map((
    [name, a],
  ) => [name, ...[a.in, a.passed, a.consumed, total(a.rejected), a.created, a.out].map(formatCount)]);
  const reasons = entries.flatMap(([name, { rejected }]) =>
    Object.entries(rejected).map(([reason, frames]) =>
      `<p class="reasons">${escape(`${name} rejected ${formatCount(frames)}: ${reason}`)}</p>`
    )
  );
  return table(["actor", "in", "passed", "consumed", "rejected", "created", "out"], rows) + reasons.join("");
}

export function pageOf(figures: Figures): string {
  const { title, complete, truth } = figures;
  return `${pageStart(title, asset("uplot/dist/uPlot.min.css") + pageStyle())}
<main>
${
    complete
      ? ""
      : '<section class="incomplete">The run did not reach its end: these figures cover part of the data.</section>'
  }
<div class="row">${headline(figures)}</div>
<section>
<h2>Energy <small>Drag to zoom; double-click to go back.${
    beyond(figures)
  }</small><label><input id="log" type="checkbox" checked> log</label></h2>
<div id="energy"></div>
</section>
<div class="row">
<section><h2>Hit map <small>All crystals, each in its own frame; darker is more.</small></h2><div class="row">
<figure><canvas class="map" id="front"></canvas><figcaption>x across, y up: ±42 mm</figcaption></figure>
<figure><canvas class="map" id="side"></canvas><figcaption>depth across: 0 to 90 mm; x up</figcaption></figure>
</div></section>
${
    truth
      ? '<section><h2>Position error <small>From each segment\'s true barycentre.</small></h2><div id="errors"></div></section>'
      : ""
  }
</div>
<div class="row">${truth ? peaks(truth) : ""}<section class="wide"><h2>Frames</h2>${accounting(figures)}</section></div>
</main>
<script id="figures" type="application/json">${JSON.stringify(figures).replaceAll("<", "\\u003c")}</script>
<script>${asset("uplot/dist/uPlot.iife.min.js")}</script>
<script>(${draw})(JSON.parse(document.getElementById("figures").textContent), uPlot);</script>
</html>
`;
}
