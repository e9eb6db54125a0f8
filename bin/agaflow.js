#!/usr/bin/env node
// The installed command: runs the sources with the Deno that npm has installed beside them.
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { createRequire } from "node:module";
import { constants, homedir } from "node:os";
import { dirname, join, sep } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";

const INSTALLED = fileURLToPath(new URL("../", import.meta.url));
const SOURCES = ["package.json", "deno.json", "deno.lock", "actors", "kernels", "runtime", "topologies"];
const MAIN = "runtime/cli/main.ts";
/** In MB. Left alone, each thread's young heap creeps up by tens of MB in a long run. */
const YOUNG_HEAP = "--v8-flags=--max-semi-space-size=4";
const REFUSED = 2;

function findDeno() {
  const platform = `${process.platform}-${process.arch}${process.platform === "linux" ? "-glibc" : ""}`;
  try {
    return createRequire(import.meta.url).resolve(`@deno/${platform}/deno`);
  } catch {
    throw new Error(`the package @deno/${platform} is not installed. agaflow needs it, and Linux or macOS.`);
  }
}

function filesIn(path) {
  const full = join(INSTALLED, path);
  return fs.statSync(full).isFile() ? [path] : fs.readdirSync(full).sort().flatMap((name) => filesIn(join(path, name)));
}

/** Gets every library now, so that no later command needs the network. If that fails, Deno gets each when it is used. */
function fetchLibraries(deno, root, files) {
  const entries = files.filter((file) => file === MAIN || /(^actors\/[^/]+\/mod|worker)\.ts$/.test(file));
  spawnSync(deno, ["install", "--quiet", "--entrypoint", ...entries], { cwd: root, stdio: "ignore" });
}

/** Deno refuses TypeScript under node_modules, so the sources run from a copy in the cache, one for each installation. */
function runnableRoot(deno) {
  if (!INSTALLED.split(sep).includes("node_modules")) return INSTALLED;
  // npm writes every file anew, so one of them tells installations apart. Reading all would delay each start.
  const { ino, ctimeMs, mtimeMs } = fs.statSync(join(INSTALLED, "package.json"));
  const hash = createHash("sha256").update(JSON.stringify([INSTALLED, ino, ctimeMs, mtimeMs]));
  const { AGAFLOW_CACHE, XDG_CACHE_HOME } = process.env;
  const cache = AGAFLOW_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "agaflow");
  const root = join(cache, `program-${hash.digest("hex").slice(0, 32)}`), draft = `${root}.${process.pid}`;
  if (fs.existsSync(root)) return root;
  const files = SOURCES.flatMap(filesIn);
  for (const file of files) {
    fs.mkdirSync(dirname(join(draft, file)), { recursive: true });
    fs.copyFileSync(join(INSTALLED, file), join(draft, file));
  }
  fetchLibraries(deno, draft, files);
  try {
    fs.renameSync(draft, root);
  } catch (error) {
    fs.rmSync(draft, { recursive: true });
    // Another start may have got there first.
    if (!fs.existsSync(root)) throw error;
  }
  return root;
}

function fail({ message }) {
  console.error(`error: ${message}`);
  process.exit(REFUSED);
}

try {
  const deno = findDeno(), root = runnableRoot(deno);
  const flags = ["-A", "--quiet", YOUNG_HEAP, "--config", join(root, "deno.json")];
  const child = spawn(deno, ["run", ...flags, join(root, MAIN), ...process.argv.slice(2)], {
    stdio: "inherit",
    env: { ...process.env, DENO_NO_UPDATE_CHECK: "1" },
  });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"]) process.on(signal, () => child.kill(signal));
  child.on("error", fail);
  child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
} catch (error) {
  fail(error);
}
