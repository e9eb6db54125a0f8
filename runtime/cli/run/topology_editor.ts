// What the dashboard's editor asks of the program. All but the actors' help is a POST, and so needs the token: a
// topology may hold secrets, and checking one reads files and fetches plugins.
import { accessSync, constants, copyFileSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as v from "valibot";
import { InputError } from "../../adf/error.ts";
import { readRequest, type Routes } from "../../monitor/server.ts";
import { lockFileOf } from "../../plugins/lock.ts";
import type { Manifest } from "../../sdk/manifest.ts";
import { textOf } from "../../sdk/setting.ts";
import { sha256 } from "../../storage/fingerprints.ts";
import { drawingOf } from "../../topology/drawing.ts";
import type { Library } from "../../topology/plan.ts";
import { allOptionsOf, makePlan, type PlanRequest } from "../../topology/planner.ts";
import type { ActorHelp, TopologyFile, Verdict } from "../../web/dashboard/editing.ts";
import { helpOf } from "../actors/help.ts";
import { builtInActors, isShipped } from "../built_ins.ts";

const Draft = v.object({ text: v.string(), version: v.optional(v.string()) });

const actorHelp = (use: string, manifest: Manifest): ActorHelp => (
  { use, role: manifest.role, summary: manifest.summary, options: helpOf(allOptionsOf(manifest)) }
);

function whyLocked(file: string): string | undefined {
  if (isShipped(file)) return "it ships with agaflow";
  try {
    for (const path of [file, dirname(Deno.realPathSync(file))]) accessSync(path, constants.W_OK);
  } catch {
    return "it or its folder is read-only";
  }
}

function read({ file, sets = [] }: PlanRequest): TopologyFile {
  if (!existsSync(file) || !Deno.statSync(file).isFile) throw new InputError(`${file} is gone, or not a plain file`);
  const bytes = Deno.readFileSync(file), text = new TextDecoder().decode(bytes);
  return { path: resolve(file), text, version: sha256(bytes), locked: whyLocked(file), sets };
}

async function check(request: PlanRequest, draft: string): Promise<Verdict> {
  const actors = builtInActors(), plugins = new Map<string, ActorHelp>();
  const library: Library = {
    ...{ names: actors.names, entry: (use) => actors.entry(use), survey: actors.survey },
    shareable: (node) => actors.shareable(node),
    // A half-typed version must not be pinned, so a copy of the lock file is used.
    async plugin(use, sources) {
      const folder = Deno.makeTempDirSync(), file = join(folder, basename(sources.file));
      try {
        if (existsSync(lockFileOf(sources.file))) copyFileSync(lockFileOf(sources.file), lockFileOf(file));
        const entry = await actors.plugin(use, { ...sources, file }), name = textOf(use, "use");
        plugins.set(name, actorHelp(name, entry.manifest));
        return entry;
      } finally {
        rmSync(folder, { recursive: true });
      }
    },
  };
  try {
    const { nodes } = await makePlan({ ...request, draft }, library);
    return { outline: drawingOf(nodes, []), plugins: [...plugins.values()] };
  } catch (error) {
    const { message } = error as Error,
      place = message.startsWith(request.file) ? message.slice(request.file.length) : "";
    const [, line, cause] = /^:(\d+): (.*)/s.exec(place) ?? [];
    return { problem: line ? { line: Number(line), message: cause } : { message }, plugins: [...plugins.values()] };
  }
}

/** A crash leaves the old text or the new. A link stays a link, and the file keeps its mode. */
function replace(file: string, text: string): void {
  const path = Deno.realPathSync(file), part = Deno.makeTempFileSync({ dir: dirname(path), prefix: ".agaflow-" });
  try {
    writeFileSync(part, text, { flush: true });
    Deno.chmodSync(part, Deno.statSync(path).mode!);
    Deno.renameSync(part, path);
  } finally {
    rmSync(part, { force: true });
  }
}

async function save(request: PlanRequest, { text, version }: v.InferOutput<typeof Draft>): Promise<TopologyFile> {
  const { problem } = await check(request, text), now = read(request);
  if (now.locked) throw new InputError(`${now.path} cannot be saved, since ${now.locked}: download a copy`);
  if (problem) throw new InputError(`it is not saved, since no run could start from it: ${problem.message}`);
  if (version !== now.version) {
    throw new InputError(`${now.path} has changed since it was opened here: download your text, then reload the file`);
  }
  replace(request.file, now.text.includes("\r\n") ? text.replace(/\r?\n/g, "\r\n") : text);
  return read(request);
}

/** `request` is what the next run will be planned from. */
export const editorRoutes = (request: PlanRequest): Routes => ({
  "GET /api/actors": async () => [...await builtInActors().manifests()].map((entry) => actorHelp(...entry)),
  "POST /api/topology/read": () => read(request),
  "POST /api/topology/check": (body) => check(request, readRequest(Draft, body).text),
  "POST /api/topology/save": (body) => save(request, readRequest(Draft, body)),
});
