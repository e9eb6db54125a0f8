// What a topology says of a plugin beyond its options: its limits, and what it is granted.
import { type Access, type Capability, joinAccess, pathsIn } from "../sdk/access.ts";
import type { Manifest } from "../sdk/manifest.ts";
import { duration, group, inputPath, list, type OptionSpec, size, specsOf, text } from "../sdk/options.ts";
import { withRealPaths } from "../storage/links.ts";
import { namesOf } from "../storage/output_file.ts";
import type { PlanNode } from "./plan.ts";

const WISHES: Record<Capability, string> = {
  read: "read files or folders",
  write: "write to files or folders",
  net: "use the network (list each host:port)",
  env: "read environment variables",
  run: "run programs, which are outside the sandbox",
  ffi: "load native libraries, which are outside the sandbox",
};
const TAKES_PATHS = ["read", "write", "ffi"];

/** Only what the plugin asks for can be granted, and all of that must be, if only with an empty list. */
export function sandboxOptions(capabilities: Manifest["capabilities"]): Record<string, OptionSpec> {
  const grants = Object.entries(capabilities).map(([capability, reason]) => {
    const description = `The plugin asks to ${WISHES[capability as Capability]}: "${reason}" [] grants nothing.`;
    return [capability, list(description, TAKES_PATHS.includes(capability) ? inputPath() : text())];
  });
  return specsOf({
    grant: group("What the plugin may touch, of the kinds that it asks for.", Object.fromEntries(grants)).default({}),
    sandbox: group("The limits of each of the plugin's processes.", {
      memory: size("The most that it may hold.").min("128 MB").default("2 GB"),
      timeout: duration("The longest that it may go without answering.").min("500 ms").default("30 s"),
    }).default({}),
  });
}

/** A plugin writes an output under this name. The run gives it its final one, whatever becomes of the plugin. */
export const draftOf = (path: string): string => namesOf(path)[1];

/** What was granted, and the files that the plugin's options name. */
export function accessOf({ actor, options, sandbox }: PlanNode): Required<Access> {
  const { inputPath, inputFiles, outputFile } = pathsIn(actor!.manifest.options, options);
  const access = joinAccess([sandbox!.grant, { read: [...inputPath, ...inputFiles], write: outputFile.map(draftOf) }]);
  return { ...access, read: withRealPaths(access.read), write: withRealPaths(access.write) };
}
