// What an actor may touch beside its frames.
import type { OptionSpec } from "./options.ts";

/** The names are those of Deno's permissions. */
export const CAPABILITIES = ["read", "write", "net", "env", "run", "ffi"] as const;
export type Capability = typeof CAPABILITIES[number];

/** The paths, hosts, variables or programs that are allowed. */
export type Access = Partial<Record<Capability, string[]>>;

export function joinAccess(all: Access[]): Required<Access> {
  const joined = (capability: Capability): string[] => [...new Set(all.flatMap((access) => access[capability] ?? []))];
  return Object.fromEntries(CAPABILITIES.map((capability) => [capability, joined(capability)])) as Required<Access>;
}

/** Deno opens these, /dev/stdin and /dev/shm among them, only for code that has every permission. */
export const isSpecialPath = (path: string): boolean => /^\/(dev|proc|sys)(\/|$)/.test(path);

export type PathKind = "inputPath" | "inputFiles" | "outputFile" | "outputFolder";
type Replace = (path: string, kind: PathKind, series?: boolean) => string;

const mapValues = (values: unknown, map: (value: unknown, name: string) => unknown): Record<string, unknown> =>
  Object.fromEntries(Object.entries(values as object).map(([name, value]) => [name, map(value, name)]));

function replaceIn(spec: OptionSpec, value: unknown, replace: Replace): unknown {
  if (value === undefined) return value;
  switch (spec.kind) {
    case "inputPath":
      return spec.words.includes(value as string) ? value : replace(value as string, spec.kind);
    case "inputFiles":
      return (value as string[]).map((path) => replace(path, "inputFiles"));
    case "outputFile":
    case "outputFolder":
      return replace(value as string, spec.kind, spec.series);
    case "list":
    case "byInput":
      return (value as unknown[]).map((item) => replaceIn(spec.item, item, replace));
    case "table":
      return mapValues(value, (item) => replaceIn(spec.item, item, replace));
    case "group":
      return replacePaths(spec.options, value as Record<string, unknown>, replace);
    default:
      return value;
  }
}

/** A copy of options that have been read, with each path at any depth replaced. */
export const replacePaths = (
  specs: Record<string, OptionSpec>,
  options: Record<string, unknown>,
  replace: Replace,
): Record<string, unknown> => mapValues(options, (value, name) => replaceIn(specs[name], value, replace));

export function pathsIn(
  specs: Record<string, OptionSpec>,
  options: Record<string, unknown>,
): Record<PathKind, string[]> {
  const paths: Record<PathKind, string[]> = { inputPath: [], inputFiles: [], outputFile: [], outputFolder: [] };
  replacePaths(specs, options, (path, kind, series) => {
    paths[kind].push(path);
    // The names of the further files are not known before the run.
    if (series) paths.outputFolder.push(path.replace(/[^/\\]*$/, "").replace(/(?<=.)[/\\]$/, ""));
    return path;
  });
  return paths;
}
