// Reads ROOT files with other people's programs.
import { spawnSync } from "node:child_process";

export const lacksUproot = !Deno.env.get("CI") && spawnSync("python3", ["-c", "import uproot"]).status !== 0;

/** Runs Python in a folder, with uproot at hand, and returns what it assigns to `result`. */
export function withUproot(folder, code) {
  const program = `import json, uproot\n${code}\nprint(json.dumps(result))`;
  const { status, stdout, stderr } = spawnSync("python3", ["-c", program], { cwd: folder, maxBuffer: 1 << 30 });
  if (status !== 0) throw new Error(String(stderr));
  return JSON.parse(String(stdout));
}

export async function readObject(path, name) {
  const { openFile } = await import("jsroot/io");
  return await (await openFile(Deno.readFileSync(path).buffer)).readObject(name);
}

/** By jsroot: an object for each entry, with these branches or all. */
export async function readTree(path, names, treeName = "TreeMaster") {
  const { treeProcess, TSelector } = await import("jsroot/tree");
  const tree = await readObject(path, treeName), selector = new TSelector(), entries = [];
  const branches = tree.fBranches.arr.filter(({ fName }) => names?.includes(fName) ?? true);
  for (const branch of branches) selector.addBranch(branch, branch.fName);
  selector.Process = function () {
    entries.push(Object.fromEntries(branches.map(({ fName, fTitle }) => {
      const value = this.tgtobj[fName];
      return [fName, fTitle.includes("[") ? (typeof value === "object" ? Array.from(value) : [value]) : value];
    })));
  };
  if (tree.fEntries > 0) await treeProcess(tree, selector);
  return entries;
}
