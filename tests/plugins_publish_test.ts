// Packages, registries and the lock file.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { INPUT, pluginSource, through } from "./support/plugins.ts";
import { COMMAND, findProgram } from "./support/programs.ts";
import { Scratch } from "./support/run.ts";

const hashOf = (bytes) => `sha512-${createHash("sha512").update(bytes).digest("base64")}`;

/** Has a cache and an .npmrc of its own, so it starts as a colleague's machine would. */
class Laboratory extends Scratch {
  constructor() {
    super({ "in.adf": INPUT, "npmrc": "" });
  }

  async command(program, ...args) {
    const env = {
      NO_COLOR: "1",
      NPM_CONFIG_USERCONFIG: this.path("npmrc"),
      NPM_CONFIG_CACHE: this.path("npm"),
      AGAFLOW_CACHE: this.path("cache"),
    };
    const { code, stdout, stderr } = await new Deno.Command(program, { args, env, cwd: this.folder }).output();
    return { code, stdout: Buffer.from(stdout).toString(), stderr: Buffer.from(stderr).toString() };
  }

  agaflow(...args) {
    return this.command(Deno.execPath(), ...COMMAND, ...args);
  }

  /** Each version says which it is. */
  writeVersion(version, says = version) {
    const scripts = { preinstall: `touch ${this.path("installed")}`, prepack: `touch ${this.path("installed")}` };
    this.write("gate/package.json", JSON.stringify({ name: "@lab/gate", version, scripts }));
    this.write("gate/mod.ts", pluginSource(`start: ({ warn }) => (warn("I am ${says}"), {})`));
  }

  async publish(version, registry) {
    this.writeVersion(version);
    const { code, stdout, stderr } = await this.agaflow("plugin", "publish", "gate", "--registry", registry, "--json");
    assert.equal(code, 0, stderr);
    return JSON.parse(stdout).hash;
  }

  async report() {
    const { code, stdout, stderr } = await this.agaflow("run", "t.yaml", "--force", "--json", "--workers", "1");
    assert.equal(code, 0, stderr);
    return JSON.parse(stdout);
  }

  async refusal(...args) {
    const { code, stderr } = await this.agaflow(...args);
    assert.equal(code, 2, stderr);
    return stderr;
  }
}

Deno.test("a package holds one module and a manifest, has the hash of its source, and runs as a file", async () => {
  using lab = new Laboratory();
  lab.writeVersion("1.0.0");
  lab.write("gate/README.md", "A gate.");
  const { file, hash } = JSON.parse((await lab.agaflow("plugin", "pack", "gate", "--json")).stdout);
  assert.deepEqual([file, hashOf(lab.read(file))], ["lab-gate-1.0.0.tgz", hash]);
  assert.match(await lab.refusal("plugin", "pack", "gate"), /exists/);

  await lab.command("tar", "xzf", file);
  assert.deepEqual(lab.list("package"), ["README.md", "manifest.json", "package.json", "plugin.js"]);
  assert.equal(JSON.parse(lab.text("package/package.json")).scripts, undefined);
  assert.ok(!lab.text("package/plugin.js").includes(lab.folder));
  const manifest = JSON.parse(lab.text("package/manifest.json"));
  assert.deepEqual([manifest.api, manifest.actor.role, manifest.actor.capabilities], [1, "filter", {}]);

  Deno.renameSync(lab.path("gate"), lab.path("moved"));
  for (const use of [`./${file}`, "./moved"]) {
    assert.equal((await lab.plan(through({ use }))).nodes[1].actor.plugin.hash, hash);
  }

  const repacked = async (name, content) => {
    lab.write(`package/${name}`, JSON.stringify(content));
    await lab.command("tar", "czf", "other.tgz", "package");
    return await lab.run(through({ use: "./other.tgz" }));
  };
  const scripts = { postinstall: `touch ${lab.path("installed")}` };
  assert.deepEqual((await repacked("package.json", { name: "gate", version: "1.0.0", scripts })).warnings, [
    "p: I am 1.0.0",
  ]);
  assert.ok(!lab.list().includes("installed"));
  await assert.rejects(repacked("manifest.json", { ...manifest, api: 99 }), /needs version 99 of the plugin API/);
});

Deno.test("a folder serves as a registry; the lock pins a version, works offline, and refuses a change", async () => {
  using lab = new Laboratory();
  assert.match(await lab.refusal("plugin", "publish", "gate"), /required option '--registry/);
  assert.match(await lab.refusal("plugin", "publish", "gate", "--registry", "localhost:4873"), /not a registry/);
  const hashes = {};
  for (const version of ["1.2.0", "1.10.0", "2.0.0"]) hashes[version] = await lab.publish(version, "./shelf");
  lab.writeVersion("2.0.0", "another");
  assert.match(await lab.refusal("plugin", "publish", "gate", "--registry", "./shelf"), /never replaced/);

  const actors = { ...through({ use: "@lab/gate@^1.2", from: "newer" }), newer: { use: "@lab/gate@2", from: "read" } };
  lab.write("t.yaml", JSON.stringify({ registry: "./shelf", actors }));
  const report = await lab.report();
  assert.deepEqual(report.warnings.sort(), ["newer: I am 2.0.0", "p: I am 1.10.0"]);
  const { package: name, version, hash } = report.actors.find(({ name }) => name === "p");
  assert.deepEqual([name, version, hash], ["@lab/gate", "1.10.0", hashes["1.10.0"]]);
  assert.deepEqual(JSON.parse(lab.text("t.lock")), {
    format: 1,
    plugins: { "@lab/gate@2": { version: "2.0.0", hash: hashes["2.0.0"] }, "@lab/gate@^1.2": { version, hash } },
  });

  await lab.publish("1.11.0", "./shelf");
  Deno.renameSync(lab.path("shelf"), lab.path("away"));
  assert.ok((await lab.report()).warnings.includes("p: I am 1.10.0"));
  Deno.renameSync(lab.path("away"), lab.path("shelf"));
  assert.match((await lab.agaflow("plugin", "update", "t.yaml")).stdout, /@lab\/gate@\^1\.2 is 1\.11\.0/);

  // Someone swaps the file in the registry, and in the cache.
  Deno.removeSync(lab.path("shelf/@lab/gate/2.0.0.tgz"));
  lab.writeVersion("2.0.0", "another");
  await lab.agaflow("plugin", "publish", "gate", "--registry", "./shelf");
  for (const file of lab.list("cache").filter((file) => file.endsWith(".tgz"))) {
    lab.write(`cache/${file}`, lab.read("shelf/@lab/gate/2.0.0.tgz"));
  }
  assert.match(await lab.refusal("validate", "t.yaml"), /t\.lock says sha512-.* It has been changed, so it is refused/);
  assert.match(await lab.refusal("plugin", "update", "t.yaml"), /has been changed since/);
  assert.match(
    await lab.refusal("validate", "t.yaml", "--set", "newer.use=@lab/gate@3"),
    /no version fits: .* has 1\.2\.0, 1\.10\.0/,
  );
  assert.ok(!lab.list().includes("installed"));
});

async function startVerdaccio(lab) {
  const probe = Deno.listen({ hostname: "127.0.0.1", port: 0 }), host = `127.0.0.1:${probe.addr.port}`;
  probe.close();
  lab.write(
    "verdaccio.yaml",
    JSON.stringify({
      ...{ storage: "./storage", listen: host, uplinks: {}, web: { enable: false } },
      auth: { htpasswd: { file: "./htpasswd" } },
      packages: { "**": { access: "$authenticated", publish: "$authenticated" } },
    }),
  );
  const options = { args: ["--config", lab.path("verdaccio.yaml")], stdout: "null", stderr: "null" };
  const server = new Deno.Command(findProgram("verdaccio"), options).spawn(), url = `http://${host}`;
  const answers = () => fetch(`${url}/-/ping`).then((response) => response.text(), () => false);
  for (let patience = 600; patience > 0 && !await answers(); patience--) await delay(100);
  return {
    url,
    async logIn() {
      const body = JSON.stringify({ name: "tester", password: crypto.randomUUID() });
      const response = await fetch(`${url}/-/user/org.couchdb.user:tester`, {
        method: "PUT",
        body,
        headers: { "content-type": "application/json" },
      });
      lab.write("npmrc", `//${host}/:_authToken="${(await response.json()).token}"\n`);
    },
    [Symbol.asyncDispose]: () => server[Symbol.asyncDispose](),
  };
}

Deno.test("plugins go to and come from a real npm registry", { ignore: !findProgram("verdaccio") }, async () => {
  using lab = new Laboratory();
  {
    await using registry = await startVerdaccio(lab);
    const { url } = registry;
    lab.writeVersion("1.2.0");
    assert.match(await lab.refusal("plugin", "publish", "gate", "--registry", url), /answers 401.*npm login/);
    await registry.logIn();
    await lab.publish("1.2.0", url);
    const hash = await lab.publish("1.3.1", url);
    assert.match(await lab.refusal("plugin", "publish", "gate", "--registry", url), /never replaced/);

    const { stdout } = await lab.command(
      "npm",
      "pack",
      "@lab/gate@^1",
      "--registry",
      url,
      "--userconfig",
      lab.path("npmrc"),
      "--no-update-notifier",
    );
    assert.equal(hashOf(lab.read(stdout.trim())), hash);

    lab.write("t.yaml", JSON.stringify({ registry: url, actors: through({ use: "@lab/gate@^1.2" }) }));
    assert.equal((await lab.report()).actors[1].hash, hash);
    assert.ok(!lab.text("t.lock").includes("127.0.0.1"));
    assert.match(await lab.refusal("validate", "t.yaml", "--set", "p.use=@lab/other@1"), /has no @lab\/other/);
  }
  assert.deepEqual((await lab.report()).warnings, ["p: I am 1.3.1"]);
  assert.match(await lab.refusal("validate", "t.yaml", "--set", "p.use=@lab/gate@1.2.0"), /cannot be reached/);
});
