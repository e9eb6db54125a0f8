// Progress on standard error: one bar that is redrawn on a terminal, a plain line now and then elsewhere.
import { formatSeconds } from "../sdk/format.ts";
import { writeAllSync } from "../storage/write_all.ts";

const BAR_CELLS = 24;
const PLAIN_LINE_MS = 5000;
const REDRAW_MS = 100;
const QUIET_MS = 1000;
const ERASE_LINE = "\r\x1b[2K";

const write = (text: string): void => writeAllSync(Deno.stderr, text);

export class ProgressDisplay {
  #onTerminal = Deno.stderr.isTerminal();
  /** When each last got the line, and how far it was then. */
  #since = new Map<string, { at: number; fraction: number }>();
  #latest = { activity: "", at: -Infinity };
  #shown = -Infinity;
  #drawn = false;

  /** `fraction` runs from 0 to 1, and is left out when the end is not known. */
  show(activity: string, fraction = NaN, detail = ""): void {
    const now = performance.now(), isNew = !this.#since.has(activity), takesOver = activity !== this.#latest.activity;
    // When two go on at once, the later one keeps the line for as long as it makes progress.
    if (takesOver && !isNew && now - this.#latest.at < QUIET_MS) return;
    if (takesOver) this.#since.set(activity, { at: now, fraction });
    this.#latest = { activity, at: now };
    if (!isNew && now - this.#shown < (this.#onTerminal ? REDRAW_MS : PLAIN_LINE_MS)) return;
    this.#shown = now;
    const parts = [activity], since = this.#since.get(activity)!;
    const seconds = (now - since.at) / 1000, gained = fraction - since.fraction;
    if (fraction >= 0) {
      const cells = Math.round(BAR_CELLS * Math.min(1, fraction));
      if (this.#onTerminal) parts.push("█".repeat(cells) + "░".repeat(BAR_CELLS - cells));
      parts.push(`${Math.floor(100 * fraction)} %`);
    }
    if (detail) parts.push(detail);
    if (gained > 0 && fraction < 1 && seconds > 0.2) {
      parts.push(`${formatSeconds(seconds * (1 - fraction) / gained)} left`);
    }
    const line = parts.join("  ");
    // A line that wraps could not be erased.
    write(this.#onTerminal ? ERASE_LINE + line.slice(0, (Deno.consoleSize().columns || Infinity) - 1) : `${line}\n`);
    this.#drawn = this.#onTerminal;
  }

  /** Prints a line that stays. */
  say(line: string): void {
    this.clear();
    write(`${line}\n`);
  }

  clear(): void {
    if (this.#drawn) write(ERASE_LINE);
    this.#drawn = false;
  }
}
