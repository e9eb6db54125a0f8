// The lab's page: which view is shown, and whether it shows a simulation or a file.
import { downloadJson } from "../download.ts";
import type { About } from "../site.ts";
import { showEvent, simulateArray } from "./array_view.ts";
import { showCrystal, simulateCrystal } from "./crystal_view.ts";
import { byId, say, showsFile, stepper } from "./dom.ts";
import { offerPlugin } from "./plugin_view.ts";
import { offerSelfTest } from "./self_test_view.ts";
import { attempt, FIRST_TIME, lab, latestOnly } from "./work.ts";

const links = [...document.querySelectorAll<HTMLAnchorElement>("nav a")];

/** What fills a view when it is first shown, or shown again after a file. */
const fillers = new Map<string, () => unknown>([["crystal", simulateCrystal], ["array", simulateArray]]);
const filled = new Set<string>();

let file: { holds: string; view: string } | undefined;

function showView(): void {
  const current = links.find((link) => link.hash === location.hash && !link.hidden) ?? links[0];
  for (const link of links) {
    const view = link.hash.slice(1), element = byId(`${view}-view`);
    link.ariaCurrent = link === current ? "page" : null;
    element.hidden = link !== current;
    element.classList.toggle("from-file", file?.view === view);
  }
  const view = current.hash.slice(1);
  byId("file-bar").hidden = !showsFile(view);
  if (showsFile(view) || filled.has(view)) return;
  filled.add(view);
  fillers.get(view)?.();
}

/** What was drawn before must not pass for a step that has failed, or is still to come. */
const blank = (isBlank: boolean): void => void document.body.classList.toggle("blank", isBlank);

const showStep = latestOnly(`Analysing. ${FIRST_TIME}`, async (index: number) => {
  const step = await lab.fileStep(index).catch((error) => {
    blank(true);
    say("file-about", file?.holds);
    throw error;
  });
  if (file?.view !== step.kind) return;
  blank(false);
  say("file-about", `${file.holds}; this one at timestamp ${step.timestamp}`);
  if (step.kind === "crystal") showCrystal(step);
  else showEvent(step);
});

const open = latestOnly("Reading the file.", async (chosen: File) => {
  const { count, holds, view, note } = await lab.openFile(chosen)
    .catch(({ message }) => Promise.reject(new Error(`${chosen.name}: ${message}`)));
  file = { holds, view };
  filled.delete(view);
  blank(true);
  say("file-name", chosen.name);
  say("file-about", holds);
  say("file-note", note);
  location.hash = view;
  showView();
  stepper("file-stepper", count, showStep);
});

const chooser = byId<HTMLInputElement>("file");
chooser.onchange = () => {
  if (chooser.files?.[0]) open(chooser.files[0]);
  chooser.value = "";
};
for (const type of ["dragover", "dragleave", "drop"] as const) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop" && event.dataTransfer?.files[0]) open(event.dataTransfer.files[0]);
  });
}
byId("file-close").onclick = () => {
  file = undefined;
  showView();
};

attempt("Starting.", async () => {
  const about = await downloadJson<About>("/about");
  if (about.plugin) {
    fillers.set("plugin", offerPlugin(about.plugin));
    links.at(-1)!.hidden = false;
  }
  addEventListener("hashchange", showView);
  showView();
  await offerSelfTest(about);
});
