// A topology file in, a checked plan out. No actor's code runs here.
import { resolve } from "node:path";
import { InputError, type Policy } from "../adf/mod.ts";
import type { Access } from "../sdk/access.ts";
import { type Manifest, vocabularyOf } from "../sdk/manifest.ts";
import { choice, flag, list, type OptionSpec, specsOf, text } from "../sdk/options.ts";
import { readOptions } from "../sdk/read_options.ts";
import { refuseUnknownKeys } from "../sdk/setting.ts";
import { checkChannelTypes } from "./channel_types.ts";
import { readDocument, type TopologyDocument } from "./document.ts";
import { freeName, Paths } from "./paths.ts";
import { consumersOf, inputNames, isLive, type Library, type Plan, type PlanNode, recordingNodes } from "./plan.ts";
import { sandboxOptions } from "./sandboxing.ts";
import { withShards } from "./sharding.ts";
import { checkOptional, checkRoles, wire, type Wiring } from "./wiring.ts";

export const WIRING_KEYS = ["use", "each", "from"];

/** Options that every actor with an input has. */
export const CHANNEL_OPTIONS: Record<string, OptionSpec> = specsOf({
  unmatched: choice("What becomes of frames that the actor has no use for.", ["copy", "consume"]).default("copy"),
  lossy: flag(
    "Drop and count batches when this actor falls behind, rather than slow the run. By default, only where analysis " +
      "branches off the recording of a live run.",
  ).optional(),
  optional: flag("Let the run go on, with a warning, if this actor fails. For monitors.").default(false),
});

const HOST_OPTION: Record<string, OptionSpec> = specsOf({
  host: list(
    "With --nats: the agent that runs it, or `here`. Several share an `each`, or a stateless actor's batches.",
    text(),
  ).optional(),
});

/** An actor's own options, and those that the runtime adds. One that has a `host` of its own cannot be pinned. */
export const allOptionsOf = ({ role, options }: Manifest): Record<string, OptionSpec> => (
  { ...options, ...role !== "producer" && CHANNEL_OPTIONS, ...!("host" in options) && HOST_OPTION }
);

export interface PlanRequest {
  file: string;
  /** Arguments of --set. */
  sets?: string[];
  out?: string;
  /** Where paths from the command line start. */
  workingFolder?: string;
  /** The number that `${run}` stands for. */
  run?: number;
  /** Text to plan as if the file held it. */
  draft?: string;
}

function optionsOf({ actor }: PlanNode): Record<string, OptionSpec> {
  return { ...allOptionsOf(actor!.manifest), ...actor!.plugin && sandboxOptions(actor!.manifest.capabilities) };
}

async function readWiring(
  request: PlanRequest,
  library: Library,
): Promise<Wiring & Pick<Plan, "out" | "runNumber"> & Pick<TopologyDocument, "femul">> {
  const { file, sets = [], workingFolder = Deno.cwd(), run = 0 } = request;
  const document = readDocument(file, sets, workingFolder, run, request.draft);
  const { nodes, keys } = await wire(document, library);
  for (const [node, given] of keys) {
    refuseUnknownKeys(
      given,
      [...Object.keys(optionsOf(node)), ...WIRING_KEYS],
      `option of ${node.group} (${node.use}):`,
    );
  }
  checkRoles(nodes);
  // A topology's own folder is never reused, so that running it again needs no --force.
  const out = request.out !== undefined || document.out === undefined
    ? resolve(workingFolder, request.out ?? document.femul?.folder ?? ".")
    : freeName((suffix) => resolve(workingFolder, document.out!) + suffix);
  return { nodes, keys, out, femul: document.femul, runNumber: document.usesRunNumber() ? run : undefined };
}

/** The actors and channels alone, for a drawing: options may be missing, and so may files. */
export async function outline(
  request: PlanRequest,
  library: Library,
): Promise<{ nodes: PlanNode[]; types: string[][] }> {
  const { nodes } = await readWiring(request, library);
  return { nodes, types: await checkChannelTypes(nodes, () => Promise.resolve(undefined)) };
}

/** Slow analysis must not stall the recording of a live run, unless the topology says so. */
function markLossy(nodes: PlanNode[], chosen: Map<PlanNode, boolean | undefined>): void {
  const recording = nodes.some(isLive) ? recordingNodes(nodes) : [], consumers = consumersOf(nodes);
  nodes.forEach((node, index) => {
    const branchesOff = !recording[index] && node.inputs.some((input) => recording[input]);
    // A split has no keys of its own.
    const refused = !node.actor && consumers[index].some((taker) => chosen.get(nodes[taker]) === false);
    node.lossy = chosen.get(node) ?? (branchesOff && !refused);
  });
}

function inheritOptions(nodes: PlanNode[]): void {
  for (const { actor, options, inputs } of nodes) {
    for (const [name, { inherited }] of Object.entries(actor?.manifest.options ?? {})) {
      if (!inherited) continue;
      // The set grows as it is walked, so the nearest come first.
      const upstream = new Set(inputs);
      for (const index of upstream) {
        const above = nodes[index];
        if (above.actor && !above.actor.plugin) options[name] ??= above.options[name];
        for (const input of above.inputs) upstream.add(input);
      }
    }
  }
}

export async function makePlan(request: PlanRequest, library: Library): Promise<Plan> {
  const { nodes, keys, out, runNumber, femul } = await readWiring(request, library), paths = new Paths(out);
  if (femul?.lack) throw new InputError(femul.lack);
  const vocabulary = vocabularyOf([...new Set(nodes.flatMap(({ actor }) => actor?.manifest ?? []))]);
  const { inputPath, inputFiles, outputFile, outputFolder } = paths;
  const chosenLossy = new Map<PlanNode, boolean | undefined>();
  for (const [node, given] of keys) {
    const value = new Map([...given].filter(([key]) => !WIRING_KEYS.includes(key)));
    const around = { ...vocabulary, inputs: inputNames(nodes, node), inputPath, inputFiles, outputFile, outputFolder };
    const { unmatched = "copy", lossy, optional = false, grant, sandbox, ...options } = readOptions(
      optionsOf(node),
      { value, where: node.where, folder: given.get("use")!.folder },
      node.group,
      around,
    );
    if (!("host" in node.actor!.manifest.options)) {
      const hosts = options.host as string[] | undefined;
      if (hosts?.length) node.hosts = hosts;
      delete options.host;
    }
    Object.assign(node, { options, policy: unmatched as Policy, optional });
    chosenLossy.set(node, lossy as boolean | undefined);
    if (sandbox) node.sandbox = { ...sandbox as { memory: number; timeout: number }, grant: grant as Access };
  }
  inheritOptions(nodes);
  markLossy(nodes, chosenLossy);
  checkOptional(nodes);
  paths.refuseOutputsThatAreInputs();
  await checkChannelTypes(nodes, library.survey);
  for (const node of nodes) if (node.inputs.length === 0) node.shareable = await library.shareable(node);
  return {
    file: request.file,
    out,
    nodes: withShards(nodes),
    outputs: paths.outputs,
    runNumber,
    warnings: femul?.warnings,
  };
}
