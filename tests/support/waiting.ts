import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 60_000;

/** Polls until `look` gives something, and returns that. */
export async function until(look) {
  for (const deadline = performance.now() + PATIENCE_MS; performance.now() < deadline;) {
    const found = await look();
    if (found) return found;
    await sleep(25);
  }
  throw new Error(`This never came true: ${look}`);
}
