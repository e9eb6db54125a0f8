// The permissions of a worker thread: what the program itself needs, and what its built-in actors declare.
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import type { SandboxLink } from "../plugins/sandbox/process.ts";
import { type Access, CAPABILITIES, isSpecialPath, joinAccess, pathsIn } from "../sdk/access.ts";
import { CACHE_VARIABLES, cacheFolder } from "../storage/cache.ts";
import { linksIn, withRealPaths } from "../storage/links.ts";
import { namesOf } from "../storage/output_file.ts";
import type { PlanNode } from "../topology/plan.ts";

/** Kernels are compiled from the sources in it. */
const PROGRAM = fileURLToPath(new URL("../../", import.meta.url));
/** The folder in which Deno keeps npm packages. Actors read style sheets and WebAssembly from theirs. */
const LIBRARIES = fileURLToPath(import.meta.resolve("yaml")).replace(/(.*)\/yaml\/.*/, "$1");
const COMPILER_VARIABLES = ["CI"];

function filesOf({ actor, options }: PlanNode): Access {
  const { inputPath, inputFiles, outputFile, outputFolder } = pathsIn(actor!.manifest.options, options);
  const outputs = [...outputFile.flatMap(namesOf), ...outputFolder];
  if (actor!.plugin) return { read: outputs, write: outputs };
  // A reader follows a numbered chain of files through their folder.
  const folders = [...new Set(inputFiles.map(dirname))];
  const links = [...folders.flatMap((folder) => linksIn(folder, 0)), ...inputPath.flatMap((path) => linksIn(path, 1))];
  return { read: [...inputPath, ...folders, ...links, ...outputs], write: outputs };
}

export function permissionsOf(
  nodes: PlanNode[],
  sandboxes: SandboxLink[],
  permits: (path: string, use: "read" | "write") => boolean = () => true,
): Deno.PermissionOptions {
  const files = joinAccess(nodes.map(filesOf));
  const access = joinAccess([
    {
      read: [PROGRAM, LIBRARIES, cacheFolder()],
      write: [cacheFolder()],
      env: [...CACHE_VARIABLES, ...COMPILER_VARIABLES],
    },
    {
      read: files.read.filter((path) => permits(path, "read")),
      write: files.write.filter((path) => permits(path, "write")),
    },
    ...sandboxes.map(({ socket, exchange }) => ({
      read: [socket, exchange],
      write: [socket, exchange],
      net: [`unix:${socket}`],
    })),
  ]);
  access.read = withRealPaths(access.read), access.write = withRealPaths(access.write);
  if (access.read.some(isSpecialPath)) return "inherit";
  const declared = nodes.flatMap(({ actor }) => actor!.plugin ? [] : Object.keys(actor!.manifest.capabilities));
  return {
    ...Object.fromEntries(
      CAPABILITIES.map((name) => [name, declared.includes(name) || (access[name].length > 0 && access[name])]),
    ),
    sys: ["homedir", "cpus"],
    import: false,
  };
}
