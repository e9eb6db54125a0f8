// A spectrum's name in an address: `stage/name`, then `@00A` for a crystal and `/7` for a segment. `*` lays them all out.
import type { SpectrumChoice } from "../../monitor/api.ts";
import { segmentName } from "../page/traces.ts";

export const ACROSS = "*";

export interface Choice {
  stage: string;
  name: string;
  /** Empty for the sum. */
  crystal: string;
  segment: string;
}

export function parseChoice(text: string): Choice {
  const [, stage, name, crystal = "", segment = ""] = /^([^/]*)\/?(.*?)(?:@(\w*|\*)(?:\/(\d+|\*))?)?$/s.exec(text)!;
  return { stage, name, crystal, segment };
}

export const choiceText = ({ stage, name, crystal, segment }: Choice): string =>
  `${stage}/${name}${crystal || segment ? `@${crystal}` : ""}${segment && `/${segment}`}`;

export function queryOf({ stage, name, crystal, segment }: Choice): Partial<Record<keyof SpectrumChoice, string>> {
  const parts = Object.entries({ crystal, segment }).filter(([, value]) => value !== "");
  return {
    stage,
    name,
    ...Object.fromEntries(parts.map(([part, value]) => value === ACROSS ? ["across", part] : [part, value])),
  };
}

export function labelOf({ stage, name, crystal, segment }: Choice): string {
  const part = segment === ACROSS ? "by segment" : segment && segmentName(Number(segment));
  return [stage, name, crystal === ACROSS ? "by crystal" : crystal, part].filter(Boolean).join(" ");
}
