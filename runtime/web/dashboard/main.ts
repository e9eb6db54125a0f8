// The dashboard: it asks the run for its status every second, and draws the page that the address names.
import type { Status } from "../../monitor/api.ts";
import { byId, say, span } from "../page/dom.ts";
import { drawMap } from "./array_map.ts";
import { drawButtons, drawControls, takeOrders } from "./controls.ts";
import { openEditor } from "./editor.ts";
import { Graph } from "./graph.ts";
import { drawMembers } from "./members.ts";
import { get, NoAnswer, useToken } from "./server.ts";
import { chooseCrystal, chosen, drawSpectra, refreshSpectra } from "./spectra.ts";
import { type Crystal, crystalsOf, summarise, timeOfDay } from "./summary.ts";
import { show, viewed } from "./view.ts";
import { onClick, refill, reporting } from "./widgets.ts";

const STATUS_MS = 1000, SPECTRA_MS = 1500;
const PAGES = ["overview", "spectra", "topology"];

const graph = new Graph(byId("graph"), (name) => show({ actor: name === viewed("actor") ? undefined : name }));
const page = (): string => PAGES.find((name) => name === viewed("page")) ?? PAGES[0];

let status: Status | undefined, lostAt: number | undefined, crystals: Crystal[] = [];

function drawStatus(): void {
  document.body.classList.toggle("lost", lostAt !== undefined);
  drawButtons(lostAt ? undefined : status);
  if (status) drawControls(status);
  say(
    "lost",
    lostAt
      ? `No answer since ${
        timeOfDay(lostAt)
      }: the program has ended, or cannot be reached. This is the last that it sent.`
      : "",
  );
  if (lostAt) {
    document.title = "⚠ no answer · agaflow", Object.assign(byId("state"), { textContent: "no answer", className: "" });
  }
  if (!status || page() !== "overview") return;
  const summary = summarise(status), { actors, bottleneck } = summary;
  byId("graph").hidden = actors.length === 0;
  if (actors.length > 0) graph.draw(summary, viewed("actor"));
  say(
    "flow-name",
    status.topology?.split("/").at(-1) ?? "No run is going. Start reads the topology again and begins the next.",
  );
  refill(
    byId("pace"),
    bottleneck
      ? span("truth", `${bottleneck} sets the pace`)
      : actors.length > 0
      ? "Rates are of frames. The bars on arrows are queues."
      : "",
  );
  drawMembers(actors.find(({ name }) => name === viewed("actor")), status);
  // Between runs the crystals stay, dark, as a way to their spectra.
  crystals = actors.length > 0
    ? crystalsOf(status)
    : crystals.map(({ id, name }) => ({ id, name, rate: 0, masked: false }));
  drawMap(crystals, chosen().map(({ crystal }) => crystal), chooseCrystal);
}

async function refreshStatus(): Promise<void> {
  try {
    status = await get<Status>("/api/status"), lostAt = undefined;
  } catch {
    lostAt ??= Date.now();
  }
  drawStatus();
}

/** That the program is gone has a line of its own. */
function complain(error: Error): void {
  if (!(error instanceof NoAnswer)) say("error", error.message);
}

/** It also rests for as long as the work took, so a slow program or a large spectrum is asked for less often. */
async function repeat(work: () => unknown, pauseMs: number): Promise<never> {
  while (true) {
    const began = performance.now();
    await Promise.resolve(work()).catch(complain);
    await new Promise((resolve) => setTimeout(resolve, pauseMs + performance.now() - began));
  }
}

function drawView(): void {
  document.body.dataset.page = page();
  for (const link of document.querySelectorAll("nav a")) {
    link.toggleAttribute("aria-current", link.id === `to-${page()}`);
  }
  drawStatus();
  (page() === "topology" ? openEditor() : drawSpectra()).catch(complain);
}

function followAddress(): void {
  const link = location.href;
  if (viewed("token") === undefined) return drawView();
  show({ token: undefined });
  reporting(() => useToken(link))();
}

for (const name of PAGES) byId(`to-${name}`).onclick = () => (show({ page: name }), false);
byId("unlock").onsubmit = () => {
  const field = byId<HTMLInputElement>("token"), given = field.value;
  field.value = "";
  reporting(() => useToken(given))();
  return false;
};
onClick("members-close", () => show({ actor: undefined }));
onClick("error", () => {});
takeOrders(() => (drawStatus(), refreshStatus()));
for (const event of ["view", "access"]) addEventListener(event, drawView);
addEventListener("hashchange", followAddress);
followAddress();
repeat(refreshStatus, STATUS_MS);
repeat(() => !document.hidden && !lostAt && page() !== "topology" && refreshSpectra(), SPECTRA_MS);
