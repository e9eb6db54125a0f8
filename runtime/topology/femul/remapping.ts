// Settings hold absolute paths of their author's computer. This finds what they are within the run's root.
import { posix } from "node:path";
import { commonFolder, within } from "../../storage/folders.ts";

const LANDMARK = /^(.*)\/(?:Conf|Data|Out)(?:\/|$)/;

/** The collaboration's script writes ROOT/Data/..., ROOT/Out/..., ROOT/Conf/... and ROOT/./ */
function rootShownBy(path: string): string | undefined {
  const root = LANDMARK.exec(path)?.[1] ?? /^(.*)\/\.\/?$/.exec(path)?.[1];
  return root === undefined ? undefined : root || "/";
}

export class Remapping {
  #roots: string[];

  /** A run's root is where its outputs went, since its data may lie anywhere. */
  constructor(outputs: string[], inputs: string[]) {
    [outputs, inputs] = [outputs, inputs].map((paths) => paths.filter(posix.isAbsolute));
    const shown = outputs.flatMap((path) => rootShownBy(path) ?? []), common = commonFolder([...outputs, ...inputs]);
    const inferred = outputs.length > 0 && inputs.length > 0 && common !== "/" ? [common] : [];
    this.#roots = [...new Set(shown.length > 0 ? shown : inferred)].sort((a, b) => b.length - a.length);
  }

  /** The path from the run's root, if it lies there. */
  inRoot(path: string): string | undefined {
    if (!posix.isAbsolute(path)) return posix.normalize(path);
    return this.#roots.map((root) => within(root, path)).find((inside) => inside !== undefined);
  }

  /** The same for a path that was left over from another run. */
  inAnyRoot(path: string): string | undefined {
    const root = rootShownBy(path);
    return this.inRoot(path) ?? (root === undefined ? undefined : within(root, path));
  }
}
