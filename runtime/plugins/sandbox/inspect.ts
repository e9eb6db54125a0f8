// Learns what a plugin declares, by loading it in a sandbox that is granted nothing.
import { BatchPool, InputError } from "../../adf/mod.ts";
import { cachedFile, digest } from "../../storage/cache.ts";
import type { PluginCode } from "../package.ts";
import { SandboxClient } from "./client.ts";
import { SandboxProcess } from "./process.ts";
import { sandboxProgram } from "./program.ts";

const LIMITS = { memoryBytes: 1e9, timeoutMs: 5000, remedy: "Leave slow work to its start function" };

async function load(plugin: PluginCode, title: string): Promise<Uint8Array> {
  const process = await SandboxProcess.start({}, LIMITS.memoryBytes, (line) => console.error(`${title}: ${line}`));
  try {
    const client = await SandboxClient.connect(process.link, { title, ...LIMITS }, new BatchPool());
    const manifest = await client.load(plugin).finally(() => client.end());
    return new TextEncoder().encode(JSON.stringify(manifest ?? null));
  } catch (error) {
    throw new InputError(`it does not load: ${(error as Error).message}`);
  } finally {
    await process.stop();
  }
}

/** The result is unchecked. It is cached by the plugin's content. */
export async function inspect(plugin: PluginCode, title: string): Promise<unknown> {
  const key = digest(await sandboxProgram(), plugin.code, ...[...plugin.kernels].flat());
  return JSON.parse(await Deno.readTextFile(await cachedFile(`manifest-${key}.json`, () => load(plugin, title))));
}
