// A run as the JSON-LD of an RO-Crate 1.1, in the Process Run Crate profile.
import { basename, extname } from "node:path";
import { pathToFileURL } from "node:url";
import type { Fingerprint } from "../fingerprints.ts";
import type { RunEntry } from "./entry.ts";

export const METADATA_FILE = "ro-crate-metadata.json";

const RO_CRATE = "https://w3id.org/ro/crate/1.1", PROFILE = "https://w3id.org/ro/wfrun/process/0.5";

const MEDIA_TYPES: Record<string, string> = {
  ".json": "application/json",
  ".html": "text/html",
  ".yaml": "application/yaml",
  ".conf": "text/plain",
  ".cal": "text/plain",
  ".gz": "application/gzip",
  ".zst": "application/zstd",
  ".npz": "application/zip",
  ".sqlite": "application/vnd.sqlite3",
};

const PURPOSES = {
  input: "Data that the run read.",
  setting: "A basis, geometry or calibration file that the run used.",
  conditions: "The conditions database that the run took its calibrations from.",
  topology: "The run's topology, as it was written.",
  output: "Written by the run.",
  record: "The run's entry in its catalogue: options, versions, checksums and counts.",
};

export interface CrateFile extends Partial<Pick<Fingerprint, "bytes" | "checksum">> {
  role: keyof typeof PURPOSES;
  /** Relative if the file is in the crate. */
  path: string;
  sha256?: string;
}

export interface Credits {
  /** A URL. */
  license?: string;
  /** Names. */
  author?: string[];
  description?: string;
}

type Entity = { "@id": string; "@type": string } & Record<string, unknown>;

const link = ({ "@id": id }: Pick<Entity, "@id">): object => ({ "@id": id });
/** JSON-LD is tidiest with one link on its own, and no key for none. */
const links = (entities: Entity[]): object | undefined =>
  entities.length > 1 ? entities.map(link) : entities.map(link)[0];
const withOffset = (time?: string | null): string | undefined => time?.replace("Z", "+00:00");
const localId = (...parts: string[]): string => `#${parts.map(encodeURIComponent).join("/")}`;

function fileEntity({ role, path, bytes, checksum, sha256 }: CrateFile): Entity {
  return {
    "@id": path.startsWith("/") ? pathToFileURL(path).href : path.split("/").map(encodeURIComponent).join("/"),
    "@type": "File",
    name: basename(path),
    description: PURPOSES[role],
    encodingFormat: MEDIA_TYPES[extname(path)] ?? "application/octet-stream",
    contentSize: bytes?.toString(),
    identifier: checksum,
    sha256: sha256 ?? checksum?.match(/^sha256:(.*)/)?.[1],
  };
}

const property = (name: string, value: unknown): Entity => ({
  "@id": localId(...name.split("/")),
  "@type": "PropertyValue",
  name,
  value: typeof value === "object" ? JSON.stringify(value) : value,
});

export function describeCrate(entry: RunEntry, files: CrateFile[], credits: Credits): object {
  const { number, state, setup, outcome } = entry, title = `Run ${number} of ${basename(entry.topology)}`;
  const entities = (...roles: CrateFile["role"][]): Entity[] =>
    files.filter(({ role }) => roles.includes(role)).map(fileEntity);
  const used = entities("input", "setting", "conditions", "topology"), made = entities("output");
  const parts = [...used, ...made, ...entities("record")];

  const people = (credits.author ?? []).map((name) => ({ "@id": localId("author", name), "@type": "Person", name }));
  const license = {
    "@id": credits.license ?? "#license",
    "@type": "CreativeWork",
    name: credits.license ?? "No licence has been stated",
  };
  const actors = Object.entries(setup.versions).map(([name, { version, hash }]) => ({
    ...{ "@id": localId("actor", name), "@type": "SoftwareApplication" },
    ...{ name, softwareVersion: version, identifier: hash },
  }));
  const program = {
    ...{ "@id": "#agaflow", "@type": "SoftwareApplication", name: "agaflow", softwareVersion: setup.agaflow },
    ...{ softwareRequirements: `Deno ${setup.deno}`, hasPart: links(actors) },
  };
  const settings = [
    ...setup.nodes.filter(({ use }) => setup.versions[use])
      .map(({ name, use, options }) => property(`options/${name}`, { use, ...options })),
    ...setup.conditions.map(({ actor, ...pinned }, index) => property(`conditions/${actor}/${index}`, pinned)),
  ];
  const counts = Object.entries(outcome?.totals ?? {}).map(([name, account]) => property(`frames/${name}`, account));
  const action = {
    ...{ "@id": localId("run", String(number)), "@type": "CreateAction", name: title },
    description: ["agaflow", ...setup.command].join(" "),
    ...{ startTime: withOffset(entry.started), endTime: withOffset(entry.ended) },
    actionStatus: `http://schema.org/${state === "complete" ? "Completed" : "Failed"}ActionStatus`,
    error: state === "complete" ? undefined : outcome?.failures[0] ?? `The run was ${state}.`,
    ...{ instrument: link(program), agent: links(people) },
    ...{ object: links([...used, ...settings]), result: links([...made, ...counts]) },
  };
  const profile = { "@id": PROFILE, "@type": "CreativeWork", name: "Process Run Crate", version: "0.5" };
  const root = {
    ...{ "@id": "./", "@type": "Dataset", conformsTo: link(profile), name: title },
    description: credits.description ??
      "Gamma-ray data from agaflow, with the record of how they were made.",
    ...{ datePublished: new Date().toISOString(), license: link(license), author: links(people) },
    ...{ hasPart: links(parts), mentions: link(action) },
  };
  const descriptor = {
    "@id": METADATA_FILE,
    "@type": "CreativeWork",
    conformsTo: { "@id": RO_CRATE },
    about: link(root),
  };
  return {
    "@context": [`${RO_CRATE}/context`, { sha256: "http://schema.org/sha256" }],
    "@graph": [
      descriptor,
      root,
      action,
      program,
      ...actors,
      ...parts,
      ...settings,
      ...counts,
      ...people,
      license,
      profile,
    ],
  };
}
