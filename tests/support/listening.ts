import assert from "node:assert/strict";
import { until } from "./waiting.ts";

/** Starts `agaflow run ...args` on a free port. */
export async function listen(scratch, ...args) {
  const child = scratch.spawn("run", ...args, "--listen", "0"), stdout = new Response(child.stdout).text();
  let stderr = "", running = true;
  const ended = (async () => {
    for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) stderr += text;
    running = false;
    return { code: (await child.status).code, stdout: await stdout, stderr };
  })();
  const [, address] = await until(() =>
    /Listening on http:\/\/(127\.0\.0\.1:\d+)/.exec(stderr) ?? assert.ok(running, stderr)
  );
  const ctl = (...words) => scratch.agaflow("ctl", "--connect", address, ...words);
  const status = async () => await (await fetch(`http://${address}/api/status`)).json();
  const flowing = () => until(async () => (await status()).actors?.at(-1).account.in > 0);
  return {
    child,
    ended,
    address,
    ctl,
    status,
    flowing,
    [Symbol.asyncDispose]: () => (running && child.kill("SIGKILL"), ended),
  };
}
