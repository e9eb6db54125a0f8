// A plugin, run on simulated frames in a worker that can fetch nothing and is ended after each run.
import { wrap } from "comlink";
import { download } from "../download.ts";
import type { About } from "../site.ts";
import type { Guest, GuestResult } from "../worker/guest.ts";
import { byId, compact, counted, html, say, span, valuesOf } from "./dom.ts";
import { plot } from "./plot.ts";
import { FIRST_TIME, latestOnly } from "./work.ts";

type Plugin = NonNullable<About["plugin"]>;

const MOST_SECONDS = 10, MOST_SPECTRA = 12;

export async function runPlugin({ kernels, from }: Plugin, options: Plugin["options"]): Promise<GuestResult> {
  const input = await download(`/deno/${from}.adf`), binaries: Parameters<Guest["run"]>[0] = [];
  for (const name of kernels) binaries.push([name, await download(`/plugin/${name}.wasm`)]);
  const worker = new Worker("guest.js", { type: "module" }),
    { promise: ended, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(reject, 1000 * MOST_SECONDS, new Error(`it took over ${MOST_SECONDS} s, and was ended`));
  worker.onerror = (event) => (event.preventDefault(), reject(new Error(event.message ?? "its worker does not start")));
  try {
    return await Promise.race([wrap<Guest>(worker).run(binaries, { options, input }), ended]);
  } catch (error) {
    throw new Error(`The plugin failed: ${(error as Error)?.message ?? error}`);
  } finally {
    clearTimeout(timer);
    worker.terminate();
  }
}

function showResult({ account, rate, spectra, warnings }: GuestResult): void {
  const figure = (value: string, label: string): HTMLElement =>
    html("div", { className: "figure" }, html("b", {}, value), span("quiet", label));
  byId("plugin-result").replaceChildren(
    html(
      "div",
      { className: "figures" },
      figure(counted(account.in), "simulated frames in"),
      figure(counted(account.out), "frames out"),
      ...[account.rejected, account.trimmed].flatMap(Object.entries)
        .map(([reason, count]) => figure(counted(count), `rejected: ${reason}`)),
      figure(compact(rate), "matched frames a second"),
    ),
    ...[...new Set(warnings)].map((warning) => html("p", { className: "note" }, String(warning))),
    ...spectra.slice(0, MOST_SPECTRA).map(([name, spectrum]) =>
      html(
        "section",
        {},
        html("h2", {}, String(name), html("small", {}, String(spectrum.x.quantity))),
        plot([["Counts", spectrum]], 320),
      )
    ),
  );
}

/** Returns the function that runs it with the options in the form. */
export function offerPlugin(plugin: Plugin): () => void {
  const { name, version, hash, kernels, manifest, options } = plugin;
  const run = latestOnly(`Running the plugin. ${plugin.from === "hits" ? "" : FIRST_TIME}`, async () => {
    const given = Object.entries(valuesOf("plugin-options")).filter(([, value]) => value !== "");
    byId("plugin-result").replaceChildren();
    showResult(await runPlugin(plugin, Object.fromEntries(given)));
  });
  say("plugin-name", `${name} ${version}`);
  say("plugin-kernels", kernels.map((kernel) => `${kernel}.wasm`).join(", ") || "No kernel");
  say("plugin-summary", manifest.summary);
  say("plugin-hash", hash);
  byId("plugin-options").replaceChildren(
    ...Object.entries(manifest.options).map(([name, { description, default: usual = "" }]) => {
      const placeholder = typeof usual === "object" ? JSON.stringify(usual) : String(usual);
      return html(
        "label",
        { title: description },
        `${name} `,
        html("input", { name, placeholder, value: options[name] ?? "" }),
      );
    }),
    html("button", { className: "primary" }, "Run"),
  );
  byId("plugin-options").onsubmit = (submission) => (submission.preventDefault(), run());
  return run;
}
