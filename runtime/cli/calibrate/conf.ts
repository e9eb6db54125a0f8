// A Conf folder in memory, with the changes that a calibration makes to it.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import * as formats from "../../../kernels/calibration/mod.ts";
import { LANDMARKS } from "../../../kernels/calibration/post_psa.ts";
import { fieldsOf, LINE_END } from "../../../kernels/common/text_table.ts";
import { crystalId, crystalName, InputError } from "../../adf/mod.ts";
import { isCalibrationFile, LARGEST_FILE_MB, type NewFile } from "../../storage/conditions/database.ts";
import { isFolder } from "../../storage/folders.ts";

const { CHANNEL_TABLE, POST_PSA_SETTINGS, USUAL_RECALIBRATION, USUAL_TRAPPING } = formats;

/** Each keyword's arguments; undefined takes its line out. */
export type Keywords = Record<string, string | undefined>;

/** All other lines stay as they are. */
export function withKeywords(text: string, keywords: Keywords): string {
  let lines = text.trimEnd().split(LINE_END);
  for (const [keyword, value] of Object.entries(keywords)) {
    const isIt = (line: string): boolean => fieldsOf(line)[0]?.toLowerCase() === keyword.toLowerCase(),
      at = lines.findIndex(isIt);
    const line = at >= 0 && fieldsOf(lines[at]).slice(1).join(" ") === value
      ? lines[at]
      : `${keyword.padEnd(21)} ${value}`.trimEnd();
    lines = lines.filter((other) => !isIt(other));
    if (value !== undefined) lines.splice(at < 0 ? lines.length : at, 0, line);
  }
  return `${lines.join("\n").trimStart()}\n`;
}

export class Conf {
  /** By a path such as 00A/Trapping.cal. */
  #files = new Map<string, () => Uint8Array>();
  #changed = new Set<string>();

  /** Without a path it starts empty. */
  constructor(readonly path?: string) {
    if (path === undefined) return;
    if (!isFolder(path)) {
      throw new InputError(`${path} is not a folder. Of a conditions database, "agaflow conditions get" makes one.`);
    }
    if (crystalId(basename(resolve(path))) !== undefined) {
      throw new InputError(`${path} is one crystal's folder: give the one above it`);
    }
    const statOf = (...names: string[]) => statSync(join(path, ...names), { throwIfNoEntry: false });
    for (const folder of readdirSync(path).filter((name) => !name.startsWith(".") && statOf(name)?.isDirectory())) {
      for (const name of readdirSync(join(path, folder))) {
        const stat = statOf(folder, name);
        if (stat?.isFile() && stat.size <= LARGEST_FILE_MB * 1e6) {
          this.#files.set(`${folder}/${name}`, () => Deno.readFileSync(join(path, folder, name)));
        }
      }
    }
  }

  text(crystal: number, name: string): string | undefined {
    const bytes = this.#files.get(`${crystalName(crystal)}/${name}`)?.();
    return bytes && new TextDecoder().decode(bytes);
  }

  /** The path and text of each file of this name. */
  named(name: string): [string, string][] {
    return [...this.#files].filter(([path]) => basename(path) === name)
      .map(([path, read]) => [path, new TextDecoder().decode(read())]);
  }

  folder(crystal: number): formats.Folder {
    const path = join(this.path ?? "", crystalName(crystal));
    return new formats.Folder(path, (file) => this.text(crystal, file.slice(path.length + 1)));
  }

  /** A segment that the settings call dead has a gain of 0 in `gains`. */
  channelTable(crystal: number): formats.ChannelTable & { gains: number[] } {
    const folder = this.folder(crystal), table = folder.optional(CHANNEL_TABLE, formats.parseChannelTable);
    if (!table) {
      throw new InputError(
        `it has no ${CHANNEL_TABLE}: calibrate the energies first, and name their folder with --calibration`,
      );
    }
    const rows = (this.text(crystal, formats.PREPROCESSING_SETTINGS) ?? "").split(LINE_END).map((line) =>
      fieldsOf(line)
    );
    const dead = rows.filter(([keyword]) => keyword?.toLowerCase() === "deadsegment").map(([, segment]) =>
      Number(segment)
    );
    return { ...table, gains: table.channels.map(({ gain }, channel) => dead.includes(channel) ? 0 : gain) };
  }

  /** Without settings the files with the usual names are in use, so new settings must name them. */
  postPsaSettings(crystal: number): string {
    const ifPresent = (name: string): string | undefined => this.text(crystal, name) === undefined ? undefined : name;
    return this.text(crystal, POST_PSA_SETTINGS) ?? withKeywords("ActualClass           PostPSAFilter", {
      TrappingFile: ifPresent(USUAL_TRAPPING),
      RecalEnergy2: ifPresent(USUAL_RECALIBRATION),
      ForceSegmentsToCore: LANDMARKS.some(ifPresent) ? undefined : "",
    });
  }

  setPostPsa(crystal: number, keywords: Keywords): void {
    this.set(`${crystalName(crystal)}/${POST_PSA_SETTINGS}`, withKeywords(this.postPsaSettings(crystal), keywords));
  }

  set(path: string, text: string): void {
    if (new TextDecoder().decode(this.#files.get(path)?.()) === text) return;
    this.#files.set(path, () => new TextEncoder().encode(text));
    this.#changed.add(path);
  }

  /** What must be written to make `output` this folder, by path. */
  filesFor(output: string): Map<string, Uint8Array> {
    const isInPlace = this.path !== undefined && existsSync(output) && realpathSync(output) === realpathSync(this.path);
    const needed = [...this.#files].filter(([path]) => !isInPlace || this.#changed.has(path));
    return new Map(needed.map(([path, read]) => [join(output, path), read()]));
  }

  filesOf(crystals: Set<number>): NewFile[] {
    return [...this.#files].flatMap(([path, read]) => {
      const [folder, name] = path.split("/"), crystal = crystalId(folder)!;
      return crystals.has(crystal) && isCalibrationFile(name) ? [{ crystal, name, content: read() }] : [];
    });
  }
}
