const PATIENCE_MS = 60_000;

/** Polls until `look` gives something, and returns that. */
export async function until(look) {
  for (const deadline = performance.now() + PATIENCE_MS; performance.now() < deadline;) {
    const found = await look();
    if (found) return found;
    await new Promise((resolve) => setTimeout(resolve, 25));
  }
  throw new Error(`This never came true: ${look}`);
}
