// The command that npm installs.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import project from "../package.json" with { type: "json" };
import { findProgram, ROOT } from "./support/programs.ts";
import { Scratch } from "./support/run.ts";

const ignore = !findProgram("npm") || !findProgram("git");

const start = (program, cwd, args) =>
  new Deno.Command(program, { args, cwd, stdout: "piped", stderr: "piped" }).spawn();

async function succeeds(program, cwd, ...args) {
  const { code, stdout, stderr } = await start(program, cwd, args).output();
  assert.equal(code, 0, Buffer.from(stderr).toString());
  return Buffer.from(stdout).toString().trim();
}

async function installAndRun(scratch, from, signal) {
  await succeeds(
    "npm",
    scratch.folder,
    "install",
    "--global",
    "--prefix",
    "prefix",
    "--prefer-offline",
    "--no-audit",
    from,
  );
  const agaflow = scratch.path("prefix/bin/agaflow");
  await succeeds(agaflow, scratch.folder, "run", "demo", "--set", "decays=500");
  assert.match(scratch.text("demo-run/report.html"), /Simulated source/);
  assert.equal((await start(agaflow, scratch.folder, ["run", "nothing"]).output()).code, 2);

  // An endless run is complete only if the signal reaches it and it gets to close its file.
  await succeeds(agaflow, scratch.folder, "plugin", "new", "gate");
  const endless = ["--set", "source.endless=true", "--set", "source.real_time=true"];
  const child = start(agaflow, scratch.folder, ["run", "gate/topology.yaml", ...endless]), output = child.output();
  let ended = false;
  output.then(() => ended = true);
  while (!ended && !existsSync(scratch.path("out/gated.adf.inprogress"))) await delay(20);
  if (!ended) child.kill(signal);
  const { code, stderr } = await output;
  assert.equal(code, 0, Buffer.from(stderr).toString());
  assert.ok(scratch.list("out").includes("gated.adf"));
}

Deno.test("npm installs a working command from a tarball", { ignore }, async () => {
  using scratch = new Scratch();
  await installAndRun(scratch, `./${await succeeds("npm", scratch.folder, "pack", "--silent", ROOT)}`, "SIGTERM");
});

Deno.test("and from a git repository", { ignore }, async () => {
  using scratch = new Scratch();
  const repository = scratch.path("repository"), git = (...args) => succeeds("git", repository, ...args);
  // A clone of the checkout would lack what has not been committed.
  for (const path of ["package.json", ".gitignore", ...project.files.filter((path) => !path.startsWith("!"))]) {
    cpSync(join(ROOT, path), join(repository, path), { recursive: true });
  }
  await git("init");
  await git("add", ".");
  await git(
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.invalid",
    "-c",
    "commit.gpgsign=false",
    "commit",
    "-m",
    "Test",
  );
  await installAndRun(scratch, `git+file://${repository}`, "SIGINT");
});
