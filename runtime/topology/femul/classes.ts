// femul's actor classes, and the translation of each.
import { rowsOf } from "../../../kernels/common/text_table.ts";
import { suggest } from "../../sdk/setting.ts";
import { builder, streamBuilder } from "./builders.ts";
import type { Link, Role } from "./chains.ts";
import { crystalProducer, postPsa, preprocessing, pulseShapeAnalysis } from "./crystals.ts";
import { fileConsumer, fileProducer, noConsumer } from "./files.ts";
import type { Translation } from "./step.ts";
import { tracking } from "./tracking.ts";
import { treeBuilder } from "./tree.ts";

export interface ActorClass {
  role: Role;
  /** The base class, which names the settings file, and then those derived from it that are translated. */
  names: string[];
  translate: Translation;
}

const CLASSES: ActorClass[] = [
  { role: "Producer", names: ["BasicAFP"], translate: fileProducer },
  { role: "Producer", names: ["CrystalProducer", "CrystalProducerATCA"], translate: crystalProducer },
  { role: "Builder", names: ["EventBuilder"], translate: builder },
  { role: "Builder", names: ["EventMerger"], translate: builder },
  { role: "Filter", names: ["PreprocessingFilter", "PreprocessingFilterPSA"], translate: preprocessing },
  { role: "Filter", names: ["PSAFilter", "PSAFilterGridSearch"], translate: pulseShapeAnalysis },
  { role: "Filter", names: ["PostPSAFilter"], translate: postPsa },
  { role: "Filter", names: ["BasicATSB"], translate: streamBuilder },
  { role: "Filter", names: ["TrackingFilter", "TrackingFilterOFT"], translate: tracking },
  { role: "Consumer", names: ["BasicAFC"], translate: fileConsumer },
  { role: "Consumer", names: ["TreeBuilder"], translate: treeBuilder },
  { role: "Consumer", names: ["None"], translate: noConsumer },
];

const REMEDIES = new Map([
  ["trackingfiltermgt", "Use TrackingFilterOFT, and --set track.method=likelihood for agaflow's own tracker."],
  ["basicmfmp", "Convert the MFM file to ADF with femul once, and read that with BasicAFP."],
]);

const isAmong = (names: string[], name: string): boolean =>
  names.some((other) => other.toLowerCase() === name.toLowerCase());

const lacking = (role: Role, name: string, known: string[]): string =>
  `agaflow has no ${role} ${name}. ${REMEDIES.get(name.toLowerCase()) ?? suggest(name, known)}`;

export function classOf({ role, name, row }: Link): ActorClass {
  const classes = CLASSES.filter((known) => known.role === role);
  return classes.find(({ names }) => isAmong(names, name)) ??
    row.fail(lacking(role, name, classes.flatMap(({ names }) => names)));
}

export const settingsFileOf = ({ names }: ActorClass): string => `${names[0]}.conf`;

/** Settings may name a derived class, which femul then runs. */
export function checkActualClass({ role, names }: ActorClass, text: string, path: string): void {
  for (const row of rowsOf(text, path).filter((row) => row.word(0) === "actualclass")) {
    const [, name] = row.expect(2, "ActualClass and a class").fields;
    if (!isAmong(names, name)) row.fail(lacking(role, name, names));
  }
}
