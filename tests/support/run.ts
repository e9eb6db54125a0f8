// Runs topologies in a scratch folder: in this process, or through the command line.
import { dirname, join } from "node:path";
import { builtInModules, TrustedActors } from "../../runtime/cli/built_ins.ts";
import { Run } from "../../runtime/engine/run.ts";
import { makePlan } from "../../runtime/topology/planner.ts";
import { COMMAND } from "./programs.ts";

const TEST_ACTORS = new URL("./actors/", import.meta.url);
export const library = new TrustedActors(
  new Map([
    ...builtInModules(),
    ...[...Deno.readDirSync(TEST_ACTORS)].map((
      { name },
    ) => [name.replace(".ts", "").replaceAll("_", "-"), new URL(name, TEST_ACTORS).href]),
  ]),
);

export class Scratch {
  folder = Deno.realPathSync(Deno.makeTempDirSync());
  /** For the commands that it starts. */
  env = { NO_COLOR: "1" };

  constructor(files = {}) {
    for (const [name, content] of Object.entries(files)) this.write(name, content);
  }

  path(name) {
    return join(this.folder, name);
  }

  write(name, content) {
    Deno.mkdirSync(dirname(this.path(name)), { recursive: true });
    Deno.writeFileSync(this.path(name), typeof content === "string" ? new TextEncoder().encode(content) : content);
  }

  read(name) {
    return Deno.readFileSync(this.path(name));
  }

  text(name) {
    return Deno.readTextFileSync(this.path(name));
  }

  list(folder = ".") {
    return [...Deno.readDirSync(this.path(folder))].map(({ name }) => name).sort();
  }

  /** `topology` is YAML text, or the map of actors. */
  plan(topology, sets = []) {
    this.write("t.yaml", typeof topology === "string" ? topology : JSON.stringify({ actors: topology }));
    return makePlan({ file: "t.yaml", sets, workingFolder: this.folder }, library);
  }

  async run(topology, settings = {}) {
    return await new Run(await this.plan(topology), { workers: 0, ...settings }).execute();
  }

  spawn(...args) {
    const options = { cwd: this.folder, stdout: "piped", stderr: "piped", env: this.env };
    return new Deno.Command(Deno.execPath(), { args: [...COMMAND, ...args], ...options }).spawn();
  }

  async agaflow(...args) {
    const { code, stdout, stderr } = await this.spawn(...args).output();
    return { code, bytes: stdout, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
  }

  [Symbol.dispose]() {
    Deno.removeSync(this.folder, { recursive: true });
  }
}
