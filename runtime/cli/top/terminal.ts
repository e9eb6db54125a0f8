// Keeps the screen of `agaflow top` on a terminal, and gives the terminal back as it was.
import { styleText } from "node:util";
import type { Status } from "../../monitor/api.ts";
import { call, findTarget } from "../../monitor/client.ts";
import { printable } from "../../plugins/sandbox/printable.ts";
import { print, writeOut } from "../common.ts";
import { onSignals } from "../signals.ts";
import { type Line, screenOf } from "./screen.ts";

const REFRESH_MS = 1000, PATIENCE_MS = 4000;
const PLAIN_SIZE = { columns: 100, rows: Infinity };
/** The other screen, with no cursor and no wrapping of long lines. */
const ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l", LEAVE = "\x1b[?7h\x1b[?25h\x1b[?1049l";
const HOME = "\x1b[H", ERASE_LINE = "\x1b[2K", ERASE_BELOW = "\x1b[J";
// deno-lint-ignore no-control-regex
const QUIT_KEYS = /[qQ\x03\x04]/;

/** All text passes here, so no name or log line can steer the terminal. */
function textOf(line: Line, columns = Infinity): string {
  return line.map((piece) => {
    const [text, style] = typeof piece === "string" ? [piece] : piece, shown = printable(text).slice(0, columns);
    columns -= shown.length;
    return style && Deno.stdout.isTerminal() && !Deno.noColor
      ? styleText(style, shown, { validateStream: false })
      : shown;
  }).join("");
}

async function quitKey(): Promise<void> {
  Deno.stdin.setRaw(true);
  for await (const keys of Deno.stdin.readable.pipeThrough(new TextDecoderStream()).values({ preventCancel: true })) {
    if (QUIT_KEYS.test(keys)) return;
  }
}

export async function top({ connect, once }: { connect?: string; once?: boolean }): Promise<void> {
  const target = findTarget(connect), ask = (): Promise<Status> => call(target, "/api/status");
  let status = await ask(), heardAt = Date.now(), isAsking = false;
  if (once || !Deno.stdout.isTerminal()) {
    return print(screenOf(status, PLAIN_SIZE).map((line) => textOf(line)).join("\n"));
  }

  function draw(): void {
    const { columns, rows } = Deno.consoleSize(), size = { columns: columns || 80, rows: rows || 24 };
    const lines = screenOf(status, size, Date.now() - heardAt > PATIENCE_MS ? heardAt : undefined);
    writeOut(
      HOME + lines.map((line) => ERASE_LINE + textOf(line, size.columns)).join("\r\n") +
        (lines.length < size.rows ? `\r\n${ERASE_BELOW}` : ""),
    );
  }
  async function refresh(): Promise<void> {
    if (isAsking) return draw();
    isAsking = true;
    await ask().then((answer) => (status = answer, heardAt = Date.now()), () => {});
    isAsking = false;
    draw();
  }

  const quit = Promise.withResolvers<void>();
  using _signals = onSignals(quit.resolve);
  if (Deno.stdin.isTerminal()) quitKey().then(quit.resolve, quit.reject);
  addEventListener("unload", () => writeOut(LEAVE));
  writeOut(ENTER);
  Deno.addSignalListener("SIGWINCH", draw);
  setInterval(refresh, REFRESH_MS);
  draw();
  await quit.promise;
}
