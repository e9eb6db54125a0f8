// Reads ROOT files with other people's programs.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { deserialize } from "node:v8";
import { pythonHas } from "./python.ts";

export const lacksUproot = !Deno.env.get("CI") && !await pythonHas("uproot");

/** Runs Python in a folder, with uproot at hand, and returns what it assigns to `result`. */
export function withUproot(folder, code) {
  const program = `import json, uproot\n${code}\nprint(json.dumps(result))`;
  const { status, stdout, stderr } = spawnSync("python3", ["-c", program], { cwd: folder, maxBuffer: 1 << 30 });
  if (status !== 0) throw new Error(String(stderr));
  return JSON.parse(String(stdout));
}

/** Deno fetches all that a lock file names, so jsroot's 200 MB have a program and a lock file of their own. */
async function withJsroot(request) {
  const [config, program] = ["deno.json", "read.js"].map((name) =>
    fileURLToPath(import.meta.resolve(`./jsroot/${name}`))
  );
  const args = ["run", "-A", "--quiet", "--config", config, program, JSON.stringify(request)];
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return deserialize(stdout);
}

/** By jsroot: an object's members. */
export const readObject = (path, name) => withJsroot({ path, name });

/** By jsroot: an object for each entry of a file or of a list of files, with these branches or all. */
export const readTree = (path, names, name = "TreeMaster") => withJsroot({ path, name, isTree: true, names });
