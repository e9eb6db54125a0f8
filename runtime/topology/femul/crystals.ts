// The actors of one crystal: its producer, preprocessing, PSA and PostPSA.
import { basename } from "node:path";
import {
  deadSegmentsOf,
  DriftTable,
  parseChannelTable,
  parseCrosstalk,
  parseRecalibration,
  parseTrapping,
  POST_PSA_KEYWORDS,
  PREPROCESSING_KEYWORDS,
  readGate,
  readRecalibrationKeyword,
} from "../../../kernels/calibration/mod.ts";
import { type Row, rowsOf } from "../../../kernels/common/text_table.ts";
import { ccrystal, crystal, layout, psa } from "../../adf/mod.ts";
import { from, refuseKeyword, type Site, type Translation } from "./step.ts";

const segmentAt = (row: Row): number => row.integer(1, "the segment", 0, layout.SEGMENTS - 1);

/** The text and path of the calibration file that a keyword names. */
const fileAt = ({ directory, chain, link }: Site, row: Row): [string, string] =>
  directory.required(chain, { ...link, name: row.fields[0], row }, row.fields[1]);

const PRODUCER_KEYWORDS = { CrystalID: 1, ReadDataDir: 1, InputDataFile: 1, AllInputFiles: 0, TstampCorrection: 1 };

export const crystalProducer: Translation = ({ directory, link, settings, stream, given }) => {
  const keywords = directory.keywords(settings(), PRODUCER_KEYWORDS), { InputDataFile, TstampCorrection } = keywords;
  if (TstampCorrection?.number(1, "the correction")) {
    refuseKeyword(TstampCorrection, "give it as TstampCorrect of this crystal's queue in EventBuilder.conf");
  }
  directory.versions.require(stream.key = crystal.name, link.row);
  if (given.has("traces")) {
    for (const row of [keywords.CrystalID, keywords.ReadDataDir, InputDataFile, keywords.AllInputFiles]) {
      directory.noteIdle(row);
    }
  } else {
    directory.lack(
      InputDataFile ?? link.row,
      `${InputDataFile?.fields[1] ?? "its input"} is raw data in the cards' format, whose layout is not public. ` +
        "Start from the psa_0000.adf files, with a topology whose producer is BasicAFP; or give the traces as " +
        "data:crystal frames, with --set 'traces=Data/${each}/traces_*.adf'",
    );
  }
  return { name: "read", use: "adf-reader", needs: "traces", options: { files: ["$traces", link.row] } };
};

export const preprocessing: Translation = (site) => {
  const { directory, chain, link, settings, stream } = site;
  const { XtalkFile, DeadSegment } = directory.keywords(settings(), PREPROCESSING_KEYWORDS);
  for (const { name } of [crystal, ccrystal]) directory.versions.require(stream.key = name, link.row);
  const { channels } = parseChannelTable(...directory.required(chain, link, "PreprocessingFilterPSA.conf"));
  if (DeadSegment) channels[segmentAt(DeadSegment)].gain = 0;
  stream.deadSegments = deadSegmentsOf(channels);
  if (XtalkFile) {
    const [text, path] = fileAt(site, XtalkFile);
    if (rowsOf(text, path).length > 0) parseCrosstalk(text, path, stream.deadSegments);
    else stream.uncalibrated = `an empty ${basename(path)}`;
  }
  return {
    name: "preprocess",
    use: "preprocess",
    options: { calibration: [directory.inConf(chain).written, link.row] },
  };
};

/** femul puts these into the basis when it loads it. */
const BASIS_KEYWORDS = { XtalkFile: 1, TauSlice: 7, TauSegment: 2, TauDecay: 1, Smooth: 1 };
const PSA_KEYWORDS = { BasisFile: 1, GridSearchType: 1, DeadSegment: 1, ...BASIS_KEYWORDS };
const SEARCHES = ["adaptive", "full"];

export const pulseShapeAnalysis: Translation = ({ directory, link, settings, stream, given }) => {
  const keywords = directory.keywords(settings(), PSA_KEYWORDS, ["DeadSegment", "TauSegment"]);
  const { BasisFile, GridSearchType } = keywords, method = GridSearchType?.word(1) ?? SEARCHES[0];
  if (!SEARCHES.includes(method)) refuseKeyword(GridSearchType, "the grid searches are Adaptive and Full");
  for (const { name } of [ccrystal, psa]) directory.versions.require(stream.key = name, link.row);
  stream.holdsHits = true;
  const replaced = ["BasisFile", ...Object.keys(BASIS_KEYWORDS)].filter((keyword) => keyword in keywords).join(", ");
  if (!given.has("basis")) {
    directory.lack(
      BasisFile ?? link.row,
      `${basename(BasisFile?.fields[1] ?? "its basis")} is in the LibTrap format, whose layout is not public. ` +
        'Make bases with "agaflow basis build" or "agaflow basis import", and give their folder with ' +
        "--set basis=FOLDER; or take those of ideal crystals with --set basis=nominal",
    );
  } else if (replaced) {
    directory.warnings.add(`the basis given takes the place of ${replaced}: it must include the electronics' response`);
  }
  const dead = keywords.all("DeadSegment").map(segmentAt).filter((segment) => !stream.deadSegments?.includes(segment));
  return {
    name: "psa",
    use: "psa",
    needs: "basis",
    options: {
      basis: ["$basis", link.row],
      method: [method, link.row],
      dead_segments: from(dead.length > 0 ? keywords.DeadSegment : undefined, () => dead),
    },
  };
};

export const postPsa: Translation = (site) => {
  const { directory, chain, link, settings, stream } = site;
  const keywords = directory.keywords(settings(), POST_PSA_KEYWORDS), { TrappingFile, RecalEnergy2 } = keywords;
  directory.versions.require(psa.name, link.row);
  stream.holdsHits = true;
  if ([keywords.RecalCC, keywords.RecalSG].some((row) => row && readRecalibrationKeyword(row).gain === 0)) {
    stream.uncalibrated = "a recalibration of 0 0 in PostPSAFilter.conf";
  } else {
    // The actor reads these itself, but only once the run starts.
    if (TrappingFile) parseTrapping(...fileAt(site, TrappingFile));
    if (RecalEnergy2) parseRecalibration(...fileAt(site, RecalEnergy2));
    if (keywords.TimeEvoCC) new DriftTable(...fileAt(site, keywords.TimeEvoCC));
    keywords.TimeShiftCC?.number(1, "the shift");
    readGate(keywords.CoreEnergyGate);
  }
  return {
    name: "post",
    use: "post-psa",
    options: {
      calibration: [directory.inConf(chain).written, link.row],
      unfit_trapping: ["skip_insensitive", link.row],
    },
  };
};
