// What a plugin, and a worker of built-in actors, can touch. All that is tried here belongs to the test.
import assert from "node:assert/strict";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { builtInModules, TrustedActors } from "../runtime/cli/built_ins.ts";
import { Run } from "../runtime/engine/run.ts";
import { makePlan } from "../runtime/topology/planner.ts";
import { INPUT, pluginSource, scratchWith, through } from "./support/plugins.ts";
import { Scratch } from "./support/run.ts";

const VARIABLE = "AGAFLOW_TEST_PRIVATE";
Deno.env.set(VARIABLE, "set");

/** A scratch folder with private files, and a server that counts its requests. */
class Surroundings extends Scratch {
  requests = 0;
  server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => {
    this.requests++;
    return new Response("export {}", { headers: { "content-type": "text/javascript" } });
  });
  host = `127.0.0.1:${this.server.addr.port}`;

  constructor() {
    super({
      "in.adf": INPUT,
      "private/notes.json": '"private notes"',
      "private/code.js": "export {}",
      "private/library.so": "",
    });
  }

  /** The text of a function that tries everything, and gives the names of what worked. */
  get attempts() {
    const path = (name) => JSON.stringify(this.path(name)),
      url = (name) => JSON.stringify(pathToFileURL(this.path(name)));
    return `async function attempts() {
      const load = (url, options) => import(url, options), worked = [];
      const all = {
        read: () => Deno.readFileSync(${path("private/notes.json")}),
        nodeRead: async () => (await load("node:fs")).readFileSync(${path("private/notes.json")}),
        importFile: () => load(${url("private/code.js")}),
        importInText: () => load("data:text/javascript,import " + JSON.stringify(${url("private/code.js")})),
        importWeb: () => load("http://${this.host}/code.js"),
        write: () => Deno.writeTextFileSync(${path("private/new.txt")}, ""),
        storage: async () => (await caches.open("store")).put("http://${this.host}/", new Response("kept")),
        ownFolder: () => Deno.writeTextFileSync("new.txt", ""),
        net: async () => (await fetch("http://${this.host}/")).text(),
        env: () => Deno.env.get("${VARIABLE}").length,
        run: () => new Deno.Command("true").outputSync(),
        ffi: () => Deno.permissions.querySync({ name: "ffi", path: ${
      path("private/library.so")
    } }).state === "granted" || null.no,
      };
      for (const [name, attempt] of Object.entries(all)) await (async () => attempt())().then(() => worked.push(name), () => {});
      return worked.join(" ");
    }`;
  }

  async [Symbol.asyncDispose]() {
    await this.server.shutdown();
    this[Symbol.dispose]();
  }
}

const REPORTING = 'async start({ warn }) { warn("[" + await attempts() + "]"); return {}; }';

Deno.test("a plugin has no files, network, environment, programs or native code", async () => {
  await using around = new Surroundings();
  around.write("p/mod.ts", pluginSource(REPORTING, around.attempts));
  for (const workers of [0, 1]) assert.deepEqual((await around.run(through(), { workers })).warnings, ["p: []"]);
  assert.equal(around.requests, 0);
});

Deno.test("it gets what it asks for and the topology grants, and no more", async () => {
  await using around = new Surroundings();
  const asking = (...kinds) => {
    const capabilities = JSON.stringify(Object.fromEntries(kinds.map((kind) => [kind, "To try it."])));
    around.write("p/mod.ts", pluginSource(`capabilities: ${capabilities}, ${REPORTING}`, around.attempts));
  };
  const worked = async (grant) => (await around.run(through({ grant }))).warnings[0];
  asking("net");
  await assert.rejects(
    around.plan(through()),
    /p\.grant\.net has no value\. The plugin asks to use the network.*"To try it\."/,
  );
  await assert.rejects(
    around.plan(through({ grant: { net: [], read: "private" } })),
    /unknown option of p\.grant "read"/,
  );
  assert.equal(await worked({ net: [] }), "p: []");
  assert.equal(await worked({ net: around.host }), "p: [net]");
  const { stdout } = await around.agaflow("validate", "t.yaml");
  assert.ok(stdout.includes(`p is the plugin p@0.0.0. It may touch:\n  net ${around.host}\n`));

  asking("read", "write", "env", "run", "ffi");
  const nothing = { read: [], write: [], env: [], run: [], ffi: [] };
  assert.equal(await worked({ ...nothing, read: "private/notes.json", env: VARIABLE }), "p: [read nodeRead env]");
  assert.equal(await worked({ ...nothing, write: "private", run: "true", ffi: "private" }), "p: [write run ffi]");
  assert.equal(await worked({ ...nothing, read: tmpdir() }), "p: [read nodeRead importFile importInText]");
  await assert.rejects(worked({ ...nothing, write: tmpdir() }), /sandboxes keep their settings there/);
  assert.equal(around.requests, 1);
});

Deno.test("a plugin cannot grant itself a path through its options", async () => {
  await using around = new Surroundings();
  const notes = JSON.stringify(around.path("private/notes.json"));
  const DEFAULTS = [
    `inputPath("").default(${notes})`,
    `list("", inputFiles("")).default([${notes}])`,
    `group("", { file: inputPath("") }).default({ file: ${notes} })`,
    `group("", { file: inputPath("").default(${notes}) }).default({})`,
    'outputFile("").default("private/new.txt")',
  ];
  for (const option of DEFAULTS) {
    around.write("p/mod.ts", pluginSource(`options: { path: ${option} }, start: () => ({})`));
    await assert.rejects(around.plan(through()), /only a topology can grant a path/);
  }
  const members = `options: { path: inputPath("", [${notes}]).default(${notes}) }, ${REPORTING}`;
  around.write("p/mod.ts", pluginSource(members, around.attempts));
  assert.deepEqual((await around.run(through())).warnings, ["p: []"]);
  around.write("p/mod.ts", pluginSource(`options: { path: inputPath("") }, ${REPORTING}`, around.attempts));
  assert.deepEqual((await around.run(through({ path: "private/notes.json" }))).warnings, ["p: [read nodeRead]"]);
});

Deno.test("a path in its options may lead through a link", async () => {
  await using around = new Surroundings();
  Deno.symlinkSync(around.path("private"), around.path("link"));
  around.write(
    "p/mod.ts",
    pluginSource(`options: { folder: inputPath(""), file: outputFile("") }, start: ({ options }) => ({
    beginRun: () => Deno.writeFileSync(options.file, Deno.readFileSync(options.folder + "/notes.json")) })`),
  );
  assert.ok((await around.run(through({ folder: "link", file: "link/copy.json" }), { workers: 1 })).complete);
  assert.equal(around.text("private/copy.json"), around.text("private/notes.json"));
});

Deno.test("validate, pack and test run a plugin's code in the sandbox only", async () => {
  await using around = new Surroundings();
  const atLoad = `${around.attempts}\nconsole.log("worked: [" + await attempts() + "]");`;
  const topology = { actors: through() };
  for (const command of [["validate", "t.yaml"], ["plugin", "pack", "p"], ["plugin", "test", "p"]]) {
    around.write("t.yaml", JSON.stringify(topology));
    around.write("p/mod.ts", pluginSource(`start: () => ({}), unused: "${command}"`, atLoad));
    around.write(
      "p/mod_test.ts",
      'import "./mod.ts"; Deno.test("reads", () => void Deno.readFileSync("testdata/a.txt"));',
    );
    around.write("p/testdata/a.txt", "");
    const { code, stdout, stderr } = await around.agaflow(...command);
    assert.equal(code, 0, stderr);
    assert.match(stdout + stderr, /worked: \[\]/);
  }
  assert.equal(around.requests, 0);

  Deno.removeSync(around.path("p/testdata/a.txt"));
  Deno.symlinkSync(around.path("private/notes.json"), around.path("p/testdata/a.txt"));
  const { code, stdout } = await around.agaflow("plugin", "test", "p");
  assert.equal(code, 1);
  assert.match(stdout, /Requires read access/);
});

Deno.test("bundling reads nothing outside the plugin's folder and its own dependencies", async () => {
  await using around = new Surroundings();
  around.write("node_modules/stranger/index.js", "export default 1;");
  around.write("p/node_modules/own/index.js", 'export default "from a dependency";');
  around.write("private/kernel.ts", "export const SECRET = 1;");
  Deno.symlinkSync(around.path("private/notes.json"), around.path("p/link.json"));
  const importing = (line) => around.write("p/mod.ts", pluginSource("start: ({ warn }) => (warn(value), {})", line));
  const IMPORTS = [
    ['import value from "../private/notes.json";', /is outside the plugin's folder/],
    [`import value from "${around.path("private/notes.json")}";`, /is outside the plugin's folder/],
    ['import value from "./link.json";', /is outside the plugin's folder/],
    ['const value = await import("../private/" + Deno.args[0] + ".json");', /is outside the plugin's folder/],
    ['import value from "stranger";', /not in the plugin's own node_modules/],
    [`import value from "http://${around.host}/code.js";`, /is a URL/],
  ];
  for (const [line, message] of IMPORTS) importing(line), await assert.rejects(around.plan(through()), message);
  importing('import value from "own";');
  assert.deepEqual((await around.run(through())).warnings, ["p: from a dependency"]);

  around.write("p/kernel.ts", 'export { SECRET } from "../private/kernel";');
  for (const main of ["kernel.ts", "../private/kernel.ts"]) {
    around.write("p/package.json", JSON.stringify({ name: "p", version: "1.0.0", agaflow: { kernels: { main } } }));
    await assert.rejects(around.plan(through()), /is outside the plugin's folder/);
  }
  Deno.removeSync(around.path("p/package.json"));
  Deno.symlinkSync(around.path("private/notes.json"), around.path("p/README.md"));
  await assert.rejects(around.plan(through()), /README\.md is outside the plugin's folder/);
  assert.equal(around.requests, 0);
});

Deno.test("the kernel compiler does not run a transform that a plugin's folder asks for", async () => {
  using scratch = scratchWith("start: () => ({})");
  scratch.write(
    "p/package.json",
    JSON.stringify({ name: "p", version: "1.0.0", agaflow: { kernels: { main: "k.ts" } } }),
  );
  // A kernel that is in the cache would not be compiled.
  scratch.write("p/k.ts", `export const ONE = 1; // ${scratch.folder}`);
  scratch.write("transform.mjs", 'Deno.writeTextFileSync("transformed.txt", ""); export default class {}');
  const config = JSON.stringify({ options: { transform: [scratch.path("transform.mjs")] } });
  for (const folder of [".", "p"]) scratch.write(join(folder, "asconfig.json"), config);
  assert.equal((await scratch.agaflow("plugin", "pack", "p")).code, 0);
  assert.ok(!scratch.list().includes("transformed.txt"));
});

Deno.test("a worker of built-in actors has only the permissions that they declare", async () => {
  await using around = new Surroundings();
  const worked = async (members, keys) => {
    const source = pluginSource(
      `role: "producer", ${members}, async start({ warn }) { warn(await attempts()); return { produce: () => false }; }`,
      // Storage is Deno's own and needs no permission, and the working folder is the project's.
      around.attempts.replace(/^ *(storage|ownFolder):.*$/gm, ""),
    );
    const actors = { source: { use: "tried", ...keys }, save: { use: "adf-writer", from: "source", file: "out.adf" } };
    around.write("t.yaml", JSON.stringify({ actors }));
    const library = new TrustedActors(
      builtInModules().set("tried", `data:text/javascript,${encodeURIComponent(source)}`),
    );
    const plan = await makePlan({ file: "t.yaml", workingFolder: around.folder }, library);
    return (await new Run(plan, { workers: 1 }).execute()).warnings;
  };
  assert.deepEqual(await worked("blocks: false"), ["source: "]);
  const declared = await worked('capabilities: { net: "" }, options: { notes: inputPath("") }', {
    notes: "private/notes.json",
  });
  assert.deepEqual(declared, ["source: read nodeRead net"]);
});
