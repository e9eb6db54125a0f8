import assert from "node:assert/strict";
import { mock } from "node:test";
import { Scratch } from "../../tests/support/run.ts";
import { cachedFile, digest, lockInCache } from "./cache.ts";

/** An empty cache, in place of the usual one for as long as it is held. Other test files share the real environment. */
class ScratchCache extends Scratch {
  #env = mock.method(Deno.env, "get", (name) => name === "AGAFLOW_CACHE" ? this.folder : undefined);

  age(days) {
    const time = new Date(Date.now() - days * 24 * 3600 * 1000);
    for (const name of this.list()) Deno.utimeSync(this.path(name), time, time);
  }

  [Symbol.dispose]() {
    this.#env.mock.restore();
    super[Symbol.dispose]();
  }
}

const entry = (word) => `${word}-${digest(word)}.bin`;
const ask = (name) => cachedFile(name, () => Uint8Array.of(1));
const withLocks = (...names) => names.flatMap((name) => [name, `${name}.lock`]).sort();

Deno.test("a new entry drops those unused for 30 days, and nothing else", async () => {
  using cache = new ScratchCache({ "deno": "", "deno.lock": "" });
  const [old, used, held, recent, fresh] = ["old", "used", "held", "recent", "fresh"].map(entry);
  const plugin = `plugin-${"0".repeat(128)}.tgz`;
  for (const name of [old, used, held, plugin]) await ask(name);
  cache.write(`${old}.part`, "");
  using _lock = await lockInCache(held);
  cache.age(29);
  await ask(recent);
  assert.ok(cache.list().includes(old));

  cache.age(31);
  const made = Deno.statSync(cache.path(used)).mtime;
  await ask(used);
  await ask(fresh);
  assert.deepEqual(cache.list(), withLocks("deno", used, held, plugin, fresh));
  assert.deepEqual(Deno.statSync(cache.path(used)).mtime, made);
});

Deno.test("an entry is made once, even if its lock is dropped while others wait for it", async () => {
  using cache = new ScratchCache();
  const pause = () => new Promise((resolve) => setTimeout(resolve, 50));
  let made = 0;
  const make = () => cachedFile(entry("a"), async () => (await pause(), Uint8Array.of(++made)));
  const lock = await lockInCache(entry("a")), early = make();
  await pause();
  Deno.removeSync(cache.path(`${entry("a")}.lock`));
  lock.close();
  await Promise.all([early, make(), make()]);
  assert.deepEqual([made, [...cache.read(entry("a"))]], [1, [1]]);
});
