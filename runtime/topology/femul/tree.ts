// TreeBuilder.
import type { Row } from "../../../kernels/common/text_table.ts";
import { gammas, InputError, psa } from "../../adf/mod.ts";
import { keyAt, soughtAs } from "./builders.ts";
import { from, type Site, type Sourced, type Translation } from "./step.ts";
import { geometryOf } from "./tracking.ts";

const KEYWORDS = { SaveDataDir: [2, 3], AddDetector: 3, MaxRootFileSize: 1 } as const;
const OUR_TYPES = new Map([["data:tracked", gammas.name], ["event:data:psa", psa.name]]);
const ABSENT = -1, OPTIONAL = 0, REQUIRED = 1;

interface Detector {
  name: string;
  type: string;
  mode: number;
  row: Row;
}

function detectorAt(site: Site, row: Row): Detector {
  const key = keyAt(site, row, 2), mode = row.integer(3, "the mode", ABSENT, REQUIRED);
  return { name: row.fields[1], type: OUR_TYPES.get(key) ?? soughtAs(key), mode, row };
}

export const treeBuilder: Translation = (site) => {
  const { directory, chain, settings, stream } = site, file = settings();
  const keywords = directory.keywords(file, KEYWORDS, ["AddDetector"]), { SaveDataDir } = keywords;
  if (!SaveDataDir) throw new InputError(`${file[1]}: there is no SaveDataDir, which names the files`);
  const [, folder, prefix, tree] = SaveDataDir.fields;
  const detectors = keywords.all("AddDetector").map((row) => detectorAt(site, row));
  const ofType = Map.groupBy(detectors, ({ type }) => type);
  for (const { name, type, mode, row } of detectors) {
    const other = ofType.get(type)!.find((detector) => detector.name !== name);
    if (other && mode !== OPTIONAL) {
      row.fail(`${name} cannot be told from ${other.name}, which is ${type} too. Give its own key, such as data:ranc2`);
    }
  }
  const typesIn = (wanted: number): Sourced | undefined => {
    const chosen = detectors.filter(({ mode }) => mode === wanted);
    return from(chosen[0]?.row, () => chosen.map(({ type }) => type));
  };
  const named = [...ofType.values()].map(([first]) => first).filter(({ type }) => type.startsWith("data:ranc"));
  const geometry = stream.geometry ?? (stream.holdsHits || ofType.has(psa.name) ? geometryOf(site) : undefined);
  return {
    name: "tree",
    use: "tree-writer",
    options: {
      file: [directory.output(chain, folder, `${prefix}0000.root`), SaveDataDir],
      tree: from(tree ? SaveDataDir : undefined, () => tree),
      max_size: from(keywords.MaxRootFileSize, (row) => `${row.number(1, "the size")} MB`),
      geometry,
      require: typesIn(REQUIRED),
      exclude: typesIn(ABSENT),
      ancillaries: from(named[0]?.row, () => Object.fromEntries(named.map(({ name, type }) => [name, type]))),
    },
  };
};
