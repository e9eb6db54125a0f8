// How the files of a page are kept and given out.
import { cachedFile, digest } from "../storage/cache.ts";

const TYPES: Record<string, string> = { html: "text/html", css: "text/css", js: "text/javascript" };

const SCRIPTS_ONLY = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'";
const OWN_FILES = `${SCRIPTS_ONLY}; connect-src 'self'; style-src 'self'; img-src data:; frame-ancestors 'none'`;
/** A worker is bound by the policy that came with its script, and a plugin runs in this one. */
const GUEST = "/guest.js", GUEST_POLICY = `${SCRIPTS_ONLY}; worker-src 'none'`;

export function respond(path: string, content: string | Uint8Array): Response {
  const type = TYPES[path.split(".").at(-1)!];
  return new Response(content as BodyInit, {
    headers: {
      "content-type": type ? `${type}; charset=utf-8` : "application/octet-stream",
      "content-security-policy": path === GUEST ? GUEST_POLICY : OWN_FILES,
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
      "cross-origin-resource-policy": "same-origin",
      // These two give the page a fine clock.
      "cross-origin-opener-policy": "same-origin",
      "cross-origin-embedder-policy": "require-corp",
    },
  });
}

/** `programHash` changes with the sources. */
export async function cachedBundle(
  name: string,
  programHash: string,
  bundle: () => Promise<Record<string, string>>,
): Promise<Record<string, string>> {
  const make = async (): Promise<Uint8Array> => new TextEncoder().encode(JSON.stringify(await bundle()));
  return JSON.parse(await Deno.readTextFile(await cachedFile(`${name}-${digest(programHash)}.json`, make)));
}
