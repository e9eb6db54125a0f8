// Writes an object of a ROOT file, or a tree's entries, to standard output in V8's serial form.
import { stdout } from "node:process";
import { serialize } from "node:v8";
import { openFile } from "jsroot/io";
import { treeProcess, TSelector } from "jsroot/tree";

async function entriesOf(tree, names) {
  const selector = new TSelector(), entries = [];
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

const withoutMethods = (object) =>
  JSON.parse(JSON.stringify(object, (_, value) => ArrayBuffer.isView(value) ? [...value] : value));

const { path, name, isTree, names } = JSON.parse(Deno.args[0]);
const results = [];
for (const file of [path].flat()) {
  const object = await (await openFile(Deno.readFileSync(file).buffer)).readObject(name);
  results.push(isTree ? await entriesOf(object, names) : withoutMethods(object));
}
stdout.write(serialize(isTree ? results.flat() : results[0]));
