// The topology's text, checked by the program as it is typed, beside the help of the actor under the cursor.
import { autocompletion, type CompletionContext, type CompletionResult } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorView, keymap, lineNumbers, type ViewUpdate } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { byId, html, say, span } from "../page/dom.ts";
import type { ActorHelp, OptionHelp, TopologyFile, Verdict } from "./editing.ts";
import { completionsAt, useAt } from "./editor_help.ts";
import { Graph } from "./graph.ts";
import { get, hasToken, post } from "./server.ts";
import { offerDownload, onClick, refill, reporting } from "./widgets.ts";

const TYPING_PAUSE_MS = 400;

const LOOK = [
  EditorView.theme({
    "&": { height: "100%", fontSize: "13px" },
    "&.cm-focused": { outline: "none" },
    ".cm-gutters": { background: "var(--card)", color: "var(--quiet)", border: "none" },
  }, { dark: true }),
  syntaxHighlighting(HighlightStyle.define([
    { tag: tags.propertyName, color: "var(--found)" },
    { tag: tags.string, color: "var(--truth)" },
    { tag: [tags.comment, tags.punctuation], color: "var(--quiet)" },
  ])),
];

let builtIn: ActorHelp[] = [], plugins: ActorHelp[] = [];
let file: TopologyFile | undefined,
  editor: EditorView | undefined,
  isValid = false,
  pause: ReturnType<typeof setTimeout>;

const preview = new Graph(byId("preview")), chooser = byId<HTMLSelectElement>("help-choice");
// In a shadow root CodeMirror needs no inline styles, which the page's policy forbids.
const root = byId("text").attachShadow({ mode: "open" });
const actors = (): ActorHelp[] => [...builtIn, ...plugins];
const draft = (): string => editor!.state.doc.toString();
const isChanged = (): boolean => file !== undefined && draft() !== file.text.replace(/\r\n?/g, "\n");

const optionList = (options: OptionHelp[]): HTMLElement =>
  html(
    "dl",
    {},
    ...options.flatMap(({ name, kind, need, description, options }) => [
      html("dt", {}, span("found", name), " ", span(need === "required" ? "truth" : "quiet", `${kind}; ${need}`)),
      html("dd", {}, description, options.length > 0 ? optionList(options) : ""),
    ]),
  );

function explain(wanted?: string): void {
  const named = (name?: string): ActorHelp | undefined => actors().find(({ use }) => use === name);
  const { use, role, summary, options } = named(wanted) ?? named(chooser.value) ?? builtIn[0];
  refill(chooser, ...actors().map(({ use }) => html("option", {}, use)));
  chooser.value = use;
  refill(byId("help"), html("p", {}, span("quiet", `${role}: `), summary), optionList(options));
}

const explainAtCursor = (): void => explain(useAt(draft(), editor!.state.selection.main.head));

function tell(className: string, text: string): void {
  byId("verdict").replaceChildren(span(className, text));
  byId<HTMLButtonElement>("save").disabled = !(isValid && isChanged() && !file!.locked && hasToken());
}

async function check(): Promise<void> {
  const { doc } = editor!.state;
  const verdict = await post<Verdict>("/api/topology/check", { text: draft() })
    .catch(({ message }): Verdict => ({ problem: { message }, plugins }));
  if (doc !== editor!.state.doc) return;
  const { problem, outline } = verdict, line = problem?.line && doc.line(Math.min(problem.line, doc.lines));
  plugins = verdict.plugins, isValid = !problem;
  editor!.dispatch(
    setDiagnostics(editor!.state, line ? [{ from: line.from, to: line.to, severity: "error", ...problem }] : []),
  );
  if (problem) tell("bad", `${line ? `Line ${line.number}: ` : ""}${problem.message}`);
  else {tell(
      "good",
      isChanged() ? "Valid, and not saved." : "Valid, and the same as the file.",
    );}
  if (outline) preview.draw(outline);
  byId("preview").classList.toggle("stale", !outline);
  explainAtCursor();
}

function onUpdate({ docChanged, selectionSet }: ViewUpdate): void {
  if (selectionSet) explainAtCursor();
  if (!docChanged) return;
  isValid = false;
  tell("quiet", "Checking…");
  clearTimeout(pause);
  pause = setTimeout(check, TYPING_PAUSE_MS);
}

function complete(context: CompletionContext): CompletionResult | null {
  const { from, text } = context.matchBefore(/[\w-]*/)!;
  return text || context.explicit ? { from, options: completionsAt(draft(), from, actors()) } : null;
}

function makeEditor(doc: string): EditorView {
  const keys = [{ key: "Mod-s", run: () => (byId("save").click(), true) }, ...defaultKeymap, ...historyKeymap];
  const extensions = [
    [LOOK, EditorView.lineWrapping, lineNumbers(), lintGutter(), history(), yaml(), keymap.of(keys)],
    autocompletion({ override: [complete], icons: false }),
    EditorView.updateListener.of(onUpdate),
    EditorView.contentAttributes.of({ "aria-label": "The topology" }),
  ];
  return new EditorView({ doc, root, parent: root, extensions });
}

async function load(losesDraft = false): Promise<void> {
  const read = await post<TopologyFile>("/api/topology/read"), { path, text, locked, sets } = read;
  if (read.version !== file?.version || losesDraft) editor?.destroy(), editor = makeEditor(text);
  file = read;
  say("file-path", path);
  say("file-locked", locked && `This file cannot be saved, since ${locked}. Download a copy, and run that.`);
  say("file-sets", sets.length > 0 ? `The command line overrides the file: --set ${sets.join("  --set ")}` : "");
  await check();
}

/** A draft stays on the page when the token is lost. */
export async function openEditor(): Promise<void> {
  byId("editing").hidden = !hasToken() && !file;
  byId("editing-locked").hidden = hasToken();
  if (builtIn.length === 0) builtIn = await get("/api/actors"), explain();
  if (hasToken()) await (isChanged() ? check() : load());
}

chooser.onchange = reporting(() => explain(chooser.value));
onClick("reload", () => (!isChanged() || confirm("Lose the changes made here?")) && load(true));
onClick("download-text", () => offerDownload(file!.path.split("/").at(-1)!, draft()));
onClick("save", async () => {
  file = await post<TopologyFile>("/api/topology/save", { text: draft(), version: file!.version });
  tell("good", "Saved. The next run takes it.");
});
addEventListener("beforeunload", (event) => isChanged() && event.preventDefault());
