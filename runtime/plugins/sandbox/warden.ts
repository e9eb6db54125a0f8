// The main thread of a sandbox. The plugin runs in a worker, so this one stays free to watch it.
import { CAPABILITIES } from "../../sdk/access.ts";

const MEMORY_CHECK_MS = 10;
const BLOCK_BYTES = 512;

export const socketIn = (folder: string): string => `${folder}/socket`;
export const exchangeIn = (folder: string): string => `${folder}/exchange`;
/** The file in which the warden says why it ended the process. */
export const verdictIn = (folder: string): string => `${folder}/verdict`;

export async function watch(program: string, folder: string, memoryBytes: number): Promise<void> {
  const end = (verdict: string): never => {
    try {
      Deno.writeTextFileSync(verdictIn(folder), verdict);
    } finally {
      Deno.exit(1);
    }
  };
  // Named one by one they are copied, so that what the guest gives up is not lost here too.
  const permissions = Object.fromEntries(CAPABILITIES.map((capability) => [capability, "inherit"]));
  const guest = new Worker(program, { type: "module", name: folder, deno: { permissions } });
  guest.onerror = ({ message }) => end(`crashed: ${message}`);
  guest.onmessage = () => {
    guest.onmessage = ({ data }) => end(`crashed: ${data}`);
    console.log("listening");
  };
  // The plugin could get hold of this file and fill the disk through it.
  const exchange = Deno.openSync(exchangeIn(folder));
  setInterval(() => {
    if (Deno.memoryUsage().rss + BLOCK_BYTES * exchange.statSync().blocks! <= memoryBytes) return;
    end(`used more than ${memoryBytes / 1e6} MB. If it needs that, raise sandbox.memory`);
  }, MEMORY_CHECK_MS);

  // The pipe closes when the run's process ends, however it does. Nobody else would clear up then.
  await Deno.stdin.read(new Uint8Array(1));
  await Deno.remove(folder, { recursive: true }).finally(() => Deno.exit(1));
}
