// A weights file: JSON, with each network's bytes, as the kernel holds them, in base64.
import { InputError } from "../../runtime/adf/error.ts";

/** Raise it whenever a network's inputs or sizes change: older weights would be read as nonsense. */
const VERSION = 1;
const FORMAT = "agaflow tracking weights";

export const NETWORKS = ["links", "singles", "clusters", "orders"] as const;

/** In the order of `NETWORKS`. */
export type Weights = Uint8Array[];

/** `course` records how they were trained. */
export function formatWeights(weights: Weights, course: string): string {
  const networks = NETWORKS.map((name, index) => [name, weights[index].toBase64()]);
  return `${JSON.stringify({ format: FORMAT, version: VERSION, course, ...Object.fromEntries(networks) }, null, 2)}\n`;
}

/** `path` is for messages. */
export function parseWeights(text: string, path: string): Weights {
  try {
    const file = JSON.parse(text.trim());
    if (file.format !== FORMAT) throw new Error("it is some other JSON");
    if (file.version !== VERSION) {
      throw new Error(`its version is ${JSON.stringify(file.version)}, and this release reads ${VERSION}`);
    }
    return NETWORKS.map((name) => Uint8Array.fromBase64(file[name]));
  } catch (error) {
    throw new InputError(`${path} is not a weights file from "deno task train": ${(error as Error).message}`);
  }
}

export async function shippedWeights(): Promise<Weights> {
  return parseWeights(
    JSON.stringify((await import("./weights.json", { with: { type: "json" } })).default),
    "weights.json",
  );
}
