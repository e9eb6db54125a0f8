// Gives out the dashboard's page. Nothing is loaded or bundled until a browser asks.
import type { Routes } from "../../monitor/server.ts";
import { cachedBundle, respond } from "../files.ts";

const ENTRIES = { page: "dashboard/main.ts", style: "dashboard/style.css" };

async function bundleDashboard(): Promise<Record<string, string>> {
  const [{ bundle }] = await Promise.all([
    import("../bundle.ts"),
    import("@codemirror/autocomplete"),
    import("@codemirror/commands"),
    import("@codemirror/lang-yaml"),
    import("@codemirror/lint"),
    import("@dagrejs/dagre"),
    import("fastest-levenshtein"),
    import("uplot"),
  ]);
  return await bundle(ENTRIES);
}

/** `programHash` changes with the sources. */
export function dashboardRoutes(programHash: string): Routes {
  const bundled = (name: string) => async (): Promise<Response> =>
    respond(name, (await cachedBundle("dashboard", programHash, bundleDashboard))[name]);
  return {
    "GET /": async () => respond("index.html", await Deno.readTextFile(new URL("./index.html", import.meta.url))),
    "GET /page.js": bundled("page.js"),
    "GET /style.css": bundled("style.css"),
    // Like any POST it needs the token, so it tells whether one is right.
    "POST /api/token": () => ({}),
  };
}
