// Real Chromium, found on PATH. Tests that need it are skipped where it is absent.
import type { Page } from "playwright-core";
import { findProgram } from "./programs.ts";

const executablePath = findProgram("chromium");
export const lacksChromium = !executablePath;

/** Opens `url`, and gives `use` the page and what went wrong in it: errors, and requests to anywhere else. */
export async function withPage<Result>(
  url: string,
  use: (page: Page, trouble: string[]) => Promise<Result>,
): Promise<Result> {
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({
    executablePath,
    args: ["--disable-background-networking", "--disable-component-update", "--disable-quic"],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1200, height: 1100 } }), trouble: string[] = [];
    page.on("pageerror", (error) => trouble.push(error.message));
    page.on(
      "request",
      (request) => new URL(request.url()).origin !== new URL(url).origin && trouble.push(request.url()),
    );
    await page.goto(url);
    return await use(page, trouble);
  } finally {
    await browser.close();
  }
}
