// TrackingFilterOFT.
import { readGate } from "../../../kernels/calibration/keywords.ts";
import type { Row } from "../../../kernels/common/text_table.ts";
import { psa } from "../../adf/mod.ts";
import type { Written } from "../../sdk/options.ts";
import { from, isOn, refuseKeyword, type Site, type Sourced, type Translation } from "./step.ts";

const USUAL_TABLE = "CrystalPositionLookUpTable";
const SWITCH = [0, 1] as const;
const KEYWORDS = {
  OftParams: [1, 4],
  MgtParams: [0, 8],
  SourcePosition: 3,
  RotoTranslations: 1,
  RecoilBeta: 1,
  RecoilDirection: 3,
  NumDetsGate: 2,
  NumHitsGate: 2,
  CoreEnergyGate: 2,
  DiscardEmpty: SWITCH,
  KeepEmpty: SWITCH,
  ExcludeTracking: SWITCH,
  ForceSegmentsToCore: SWITCH,
  Recoiling: SWITCH,
  Ancillary: SWITCH,
} as const;

/** femul has sigma theta in cm, and takes its default in place of a 0. */
function oftParameters(row: Row): Written {
  const [track, single, sigma, fourth] = [1, 2, 3, 4].map((field) =>
    field < row.fields.length ? row.number(field, "a parameter") : 0
  );
  if (fourth !== 0 && fourth !== 1) refuseKeyword(row, "what a fourth value other than 1 does is not public");
  return {
    ...track !== 0 && { track_cut: track },
    ...single !== 0 && { single_cut: single },
    ...sigma !== 0 && { position_error: `${sigma} cm` },
  };
}

/** The position table that a line names, or else the usual one in the chain's folder. */
export function geometryOf({ directory, chain, link }: Site, named?: Row): Sourced {
  const { written, path } = directory.setting(chain, named?.fields[1] ?? USUAL_TABLE), row = named ?? link.row;
  if (!directory.exists(path)) directory.lack(row, `${path} does not exist`);
  return [written, row];
}

export const tracking: Translation = (site) => {
  const { directory, link, settings, stream } = site;
  const keywords = directory.keywords(settings(), KEYWORDS);
  const { DiscardEmpty, KeepEmpty, RecoilBeta, RecoilDirection, RotoTranslations } = keywords;
  const refuseIfOn = (row: Row | undefined, reason: string): unknown => isOn(row) && refuseKeyword(row, reason);
  refuseKeyword(keywords.CoreEnergyGate, "put it in each crystal's PostPSAFilter.conf");
  refuseIfOn(keywords.ForceSegmentsToCore, "put it in each crystal's PostPSAFilter.conf");
  refuseIfOn(keywords.Ancillary, "ask for the ancillary frame with MandatoryKey in EventMerger.conf");
  refuseIfOn(keywords.Recoiling, "import the topology, and add a plugin that decodes the ancillary into data:recoil");
  if (isOn(keywords.ExcludeTracking)) {
    refuseKeyword(keywords.NumDetsGate ?? keywords.NumHitsGate, "gates need tracking, which is excluded");
    return undefined;
  }
  directory.noteIdle(keywords.MgtParams);
  if (!RecoilBeta) directory.noteIdle(RecoilDirection);
  directory.versions.require(psa.name, link.row);

  const discards = DiscardEmpty ? isOn(DiscardEmpty) : !isOn(KeepEmpty);
  if (discards && isOn(KeepEmpty)) KeepEmpty.fail(`this contradicts DiscardEmpty on line ${DiscardEmpty!.line}`);
  const discardRow = discards ? DiscardEmpty ?? link.row : undefined;
  stream.holdsHits = true;
  stream.geometry = geometryOf(site, RotoTranslations);
  return {
    name: "track",
    use: "tracking",
    options: {
      method: ["oft", link.row],
      oft: from(keywords.OftParams, oftParameters),
      geometry: stream.geometry,
      source: from(keywords.SourcePosition, (row) => row.vector(1).map((mm) => `${mm} mm`)),
      recoil: from(RecoilBeta, (row) => ({
        beta: row.number(1, "beta"),
        ...RecoilDirection && { direction: RecoilDirection.vector(1) },
      })),
      fold_gate: from(keywords.NumDetsGate, (row) => readGate(row)!),
      hit_gate: from(keywords.NumHitsGate, (row) => readGate(row)!),
      keep_empty: from(discardRow, () => false),
      // An event without hits does not reach the tracker.
      unmatched: from(discardRow, () => "consume"),
    },
  };
};
