// Where packages are published: a registry that speaks npm's protocol, or a plain folder. There is no default one.
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { parse as parseIni } from "ini";
import * as v from "valibot";
import { InputError } from "../adf/error.ts";
import { MOST_PACKAGE_BYTES, type PluginPackage } from "./package.ts";
import { printable } from "./sandbox/printable.ts";

export interface Release {
  /** What the registry says that it is, if it does. */
  hash?: string;
  download(): Promise<Uint8Array>;
}

export interface Registry {
  readonly place: string;
  /** By version; empty for an unknown name. */
  releases(name: string): Promise<Map<string, Release>>;
  /** It fails rather than replace a version. */
  add(plugin: PluginPackage): Promise<void>;
}

export function readArchive(path: string): Promise<Uint8Array> {
  if (Deno.statSync(path).size <= MOST_PACKAGE_BYTES) return Deno.readFile(path);
  throw new InputError(`${path} is over the limit of ${MOST_PACKAGE_BYTES / 1e6} MB`);
}

/** Holds `NAME/VERSION.tgz`. */
class FolderRegistry implements Registry {
  constructor(readonly place: string) {}

  async releases(name: string): Promise<Map<string, Release>> {
    const folder = join(this.place, name),
      files = existsSync(folder) ? await Array.fromAsync(Deno.readDir(folder)) : [];
    return new Map(
      files.filter(({ name }) => name.endsWith(".tgz"))
        .map(({ name }) => [name.slice(0, -".tgz".length), { download: () => readArchive(join(folder, name)) }]),
    );
  }

  async add({ name, version, archive }: PluginPackage): Promise<void> {
    const path = join(this.place, name, `${version}.tgz`), draft = `${path}.${crypto.randomUUID()}`;
    await Deno.mkdir(dirname(path), { recursive: true });
    await Deno.writeFile(draft, archive, { mode: 0o444 });
    // Unlike a rename, a link fails if someone else has got there first.
    await Deno.link(draft, path).finally(() => Deno.remove(draft));
  }
}

const REQUEST_MS = 120_000;

const Packument = v.object({
  versions: v.optional(
    v.record(
      v.string(),
      v.object({ dist: v.object({ tarball: v.pipe(v.string(), v.url()), integrity: v.optional(v.string()) }) }),
    ),
    {},
  ),
});

/** The token that `npm login` has saved for this very address, so that no other registry is shown it. */
function tokenFor({ host, pathname }: URL): string | undefined {
  const file = Deno.env.get("NPM_CONFIG_USERCONFIG") ?? join(homedir(), ".npmrc");
  const settings = existsSync(file) ? parseIni(Deno.readTextFileSync(file)) : {};
  for (let path = pathname;; path = dirname(path)) {
    const token = settings[`//${host}${path.replace(/\/?$/, "/")}:_authToken`];
    if (token) return String(token).replace(/\$\{(\w+)\}/g, (_, name) => Deno.env.get(name) ?? "");
    if (path === "/") return undefined;
  }
}

async function readBody({ body, url }: Response): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    if ((bytes += chunk.length) > MOST_PACKAGE_BYTES) {
      throw new InputError(`${url} is over the limit of ${MOST_PACKAGE_BYTES / 1e6} MB`);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

class NpmRegistry implements Registry {
  constructor(readonly place: string) {}

  async releases(name: string): Promise<Map<string, Release>> {
    const body = await this.#request(this.#urlOf(name));
    if (!body) return new Map();
    const { success, output } = v.safeParse(
      v.pipe(v.string(), v.parseJson(), Packument),
      new TextDecoder().decode(body),
    );
    if (!success) throw new InputError(`${this.place} does not answer as an npm registry does`);
    return new Map(
      Object.entries(output.versions).map(([version, { dist: { tarball, integrity } }]) => [version, {
        hash: integrity?.split(/\s+/).find((hash) => hash.startsWith("sha512-")),
        download: () => this.#demand(new URL(tarball)),
      }]),
    );
  }

  async add({ name, version, hash, about, readme, archive }: PluginPackage): Promise<void> {
    const file = `${name}-${version}.tgz`, shasum = createHash("sha1").update(archive).digest("hex");
    const dist = { integrity: hash, shasum, tarball: new URL(`${name}/-/${file}`, this.place).href };
    const data = Buffer.from(archive).toString("base64");
    await this.#demand(this.#urlOf(name), {
      ...{ _id: name, name, description: about.description, readme },
      "dist-tags": { [version.includes("-") ? "next" : "latest"]: version },
      versions: { [version]: { ...about, _id: `${name}@${version}`, readme, dist } },
      _attachments: { [file]: { content_type: "application/octet-stream", data, length: archive.length } },
    });
  }

  #urlOf(name: string): URL {
    return new URL(name.replace("/", "%2f"), this.place);
  }

  async #demand(url: URL, upload?: object): Promise<Uint8Array> {
    const body = await this.#request(url, upload);
    if (!body) throw new InputError(`${url} answers 404`);
    return body;
  }

  /** Undefined if there is no such thing. */
  async #request(url: URL, upload?: object): Promise<Uint8Array | undefined> {
    if (!/^https?:$/.test(url.protocol)) {
      throw new InputError(`${this.place} points to ${url}, which is not on the web`);
    }
    const token = url.origin === new URL(this.place).origin ? tokenFor(url) : undefined;
    const response = await fetch(url, {
      ...upload && { method: "PUT", body: JSON.stringify(upload) },
      headers: {
        ...upload && { "content-type": "application/json" },
        ...token && { authorization: `Bearer ${token}` },
      },
      signal: AbortSignal.timeout(REQUEST_MS),
    }).catch((error) =>
      Promise.reject(new InputError(`${url.origin} cannot be reached: ${error.cause?.message ?? error.message}`))
    );
    const body = await readBody(response), { ok, status } = response;
    if (ok || status === 404) return ok ? body : undefined;
    const remedy = status === 401 || status === 403 ? ` Log in with: npm login --registry ${this.place}` : "";
    throw new InputError(
      `${url} answers ${status}: ${printable(new TextDecoder().decode(body)).replace(/\s+/g, " ").trim()}${remedy}`,
    );
  }
}

/** `place` is a URL, or a path that starts from `folder`. */
export function openRegistry(place: string, folder: string): Registry {
  if (/^https?:\/\//i.test(place) && URL.canParse(place)) return new NpmRegistry(place.replace(/\/?$/, "/"));
  const path = resolve(folder, place);
  if (place.trim() === "" || (!existsSync(path) && /^\w[\w-]*[.:]/.test(place))) {
    throw new InputError(
      `"${place}" is not a registry: give a URL that starts with http:// or https://, or a folder as ./NAME`,
    );
  }
  return new FolderRegistry(path);
}

export async function publish(plugin: PluginPackage, registry: Registry): Promise<void> {
  const { name, version } = plugin;
  if ((await registry.releases(name)).has(version)) {
    throw new InputError(
      `${name}@${version} is in ${registry.place} already, and a published version is never replaced. Raise the version in package.json.`,
    );
  }
  await registry.add(plugin);
}
