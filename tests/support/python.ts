import assert from "node:assert/strict";
import { join } from "node:path";
import { findProgram, ROOT } from "./programs.ts";

export const PYTHON = findProgram("python3");

/** Runs in python/tests with python/src on the path, unless `options` say otherwise. */
export async function python(args, { env, cwd = join(ROOT, "python/tests") } = {}) {
  const all = { PYTHONPATH: join(ROOT, "python/src"), PYTHONDONTWRITEBYTECODE: "1", ...env };
  const { success, stdout, stderr } = await new Deno.Command(PYTHON, { args, env: all, cwd }).output();
  return { success, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
}

export const pythonHas = async (...names) =>
  PYTHON !== undefined &&
  (await python(["-c", `import importlib.util as u; assert all(map(u.find_spec, ${JSON.stringify(names)}))`])).success;

export async function passesUnitTests(file, env) {
  const { success, stderr } = await python(["-m", "unittest", file], { env });
  assert.ok(success && /Ran [1-9]\d* test.*\s+OK\s*$/m.test(stderr), stderr);
}
