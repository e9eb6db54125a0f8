// A femul replay directory, as the translations of its actors see it.
import { statSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { type ArgumentCounts, parseKeywords } from "../../../kernels/calibration/keywords.ts";
import { type Row, rowsOf } from "../../../kernels/common/text_table.ts";
import { crystalId, InputError } from "../../adf/mod.ts";
import { readTextIfPresent } from "../../storage/text_file.ts";
import type { Chain, Link } from "./chains.ts";
import { FrameVersions } from "./frame_versions.ts";
import { Remapping } from "./remapping.ts";

const ADF_CONF = "ADF.conf";
const MOST_FILE_BYTES = 1 << 20;

/** Folders are as the user named them, from `workingFolder`. */
export interface Places {
  workingFolder: string;
  /** The topology's folder. */
  home: string;
  conf: string;
  /** Stands for the author's root, if `home` does not. */
  root?: string;
}

/** A file or folder: as a topology has it, and as it is named here. */
export interface Place {
  written: string;
  path: string;
}

export type Keywords<Keyword extends string> = Partial<Record<Keyword, Row>> & { all(keyword: Keyword): Row[] };

export const whereOf = ({ path, line }: Row): string => `${path}:${line}`;
export const escaped = (text: string): string => text.split("$").join("$$");

/** Chains of this kind that differ only in their folder become one `each`. */
export const isOneOfMany = ({ folder, looped, links }: Chain): boolean =>
  links[0].role === "Producer" && /^\w+$/.test(folder) && (looped || crystalId(folder) !== undefined);

const writtenFor = (chain: Chain, path: string): string =>
  isOneOfMany(chain) ? path.split(chain.folder).map(escaped).join("${each}") : escaped(path);

export class FemulDirectory {
  readonly versions: FrameVersions;
  /** Keywords without effect, by their lower case. */
  readonly idle = new Map<string, string>();
  readonly warnings = new Set<string>();
  /** What a run needs and does not have. The topology can be drawn and imported all the same. */
  readonly lacks: string[] = [];
  #remapping: Remapping;

  /** `settingsFiles` are all that the topology uses, in `conf`. */
  constructor(readonly places: Places, settingsFiles: string[]) {
    const folders = [places.home, Deno.env.get("ADF_CONF_PATH") ?? []].flat();
    const path = folders.map((folder) => join(folder, ADF_CONF)).find((path) => this.exists(path));
    this.versions = new FrameVersions(path ? this.text(path)! : "", path ?? "");
    const rows = settingsFiles.map((file) => join(places.conf, file)).flatMap((file) =>
      rowsOf(this.text(file) ?? "", file)
    );
    const after = (keyword: string): string[] =>
      rows.filter((row) => row.word(0) === keyword).flatMap(({ fields }) => fields[1] ?? []);
    const firstIn = (file: string): string[] =>
      rows.filter(({ path }) => path.endsWith(file)).map((row) => row.fields[0]);
    this.#remapping = new Remapping(
      [...after("savedatadir"), ...firstIn("BasicAFC.conf")],
      [...after("readdatadir"), ...firstIn("BasicAFP.conf")],
    );
  }

  #stat(path: string): ReturnType<typeof statSync> {
    try {
      return statSync(resolve(this.places.workingFolder, path));
    } catch {
      return undefined;
    }
  }

  exists(path: string): boolean {
    return this.#stat(path) !== undefined;
  }

  text(path: string): string | undefined {
    const found = this.#stat(path);
    if (found && (!found.isFile() || found.size > MOST_FILE_BYTES)) {
      throw new InputError(`${path} is not a file of settings, which has at most ${MOST_FILE_BYTES} bytes`);
    }
    return found && readTextIfPresent(resolve(this.places.workingFolder, path));
  }

  /** A file in the chain's folder of Conf; without a name, that folder. */
  inConf(chain: Chain, name = ""): Place {
    const inside = posix.join(chain.folder, name);
    return { written: `\${conf}/${writtenFor(chain, inside)}`, path: join(this.places.conf, inside) };
  }

  /** The text and path of a file that `link` cannot do without. */
  required(chain: Chain, link: Link, name: string): [string, string] {
    const { path } = this.inConf(chain, name);
    return [this.text(path) ?? link.row.fail(`${link.name} needs ${path}, which does not exist`), path];
  }

  keywords<Keyword extends string>(
    [text, path]: [string, string],
    counts: ArgumentCounts<Keyword>,
    repeating: NoInfer<Keyword>[] = [],
  ): Keywords<Keyword> {
    const first = parseKeywords(text, path, counts, repeating), rows = rowsOf(text, path);
    const used = [...Object.keys(counts), "ActualClass"].map((keyword) => keyword.toLowerCase());
    for (const row of rows) if (!used.includes(row.word(0))) this.noteIdle(row);
    return { ...first, all: (keyword) => rows.filter((row) => row.word(0) === keyword.toLowerCase()) };
  }

  noteIdle(row: Row | undefined): void {
    if (row && !this.idle.has(row.word(0))) this.idle.set(row.word(0), row.fields[0]);
  }

  warn(row: Row, message: string): void {
    this.warnings.add(`${whereOf(row)}: ${message}`);
  }

  lack(row: Row, message: string): void {
    this.lacks.push(`${whereOf(row)}: ${message}`);
  }

  /** A file in the folder that an author named. Outside the run's root, a folder that exists here is used as it is. */
  input(chain: Chain, folder: string, name: string): Place {
    const { root, home, conf } = this.places, remapping = this.#remapping;
    // With another root, a path that stays would give every run the same data.
    const stays = root === undefined && this.exists(folder);
    const inside = stays ? remapping.inRoot(folder) : remapping.inAnyRoot(folder);
    if (inside === undefined && root !== undefined) {
      chain.row.fail(`${folder} has no place in a run's root, so it cannot be looked for in ${root}`);
    }
    const path = posix.join(inside ?? folder, name);
    if (inside === undefined) return { written: writtenFor(chain, path), path };
    const [variable, start, rest] = path.startsWith("Conf/")
      ? ["conf", conf, path.slice("Conf/".length)]
      : ["root", root ?? home, path];
    return { written: `\${${variable}}/${writtenFor(chain, rest)}`, path: join(start, rest) };
  }

  /** A file that a setting names, either by a path of its author's or within the chain's folder. */
  setting(chain: Chain, name: string): Place {
    return posix.isAbsolute(name)
      ? this.input(chain, posix.dirname(name), posix.basename(name))
      : this.inConf(chain, name);
  }

  /** Always within the run's output folder. */
  output(chain: Chain, folder: string, name: string): string {
    const path = posix.join(this.#remapping.inAnyRoot(folder) ?? "..", name);
    return writtenFor(
      chain,
      path.startsWith("..") ? posix.join("Out", posix.basename(folder), posix.basename(name)) : path,
    );
  }
}
