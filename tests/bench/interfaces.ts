// How soon the command answers, and the actors through the SDK in Deno and in a browser.
import { setTimeout as sleep } from "node:timers/promises";
import { withPage } from "../support/browser.ts";
import { freeTcpPort } from "../support/ports.ts";
import { type Row, Workbench } from "./workbench.ts";

export async function* startUp(): AsyncGenerator<Row> {
  using bench = new Workbench();
  for (const words of ["--help", "--version", "validate demo", "validate online", "actors", "graph demo"]) {
    let value = Infinity;
    for (let round = 0; round < 5; round++) value = Math.min(value, (await bench.agaflow(words.split(" "))).seconds);
    yield { figure: `agaflow ${words}`, value, unit: "s", atMost: /help|validate/.test(words) ? 0.3 : undefined };
  }
}

/** The lab's self-test times each step in both. */
export async function* browser(): AsyncGenerator<Row> {
  using bench = new Workbench();
  const port = freeTcpPort(), url = `http://127.0.0.1:${port}/#self-test`;
  let lab: Deno.ChildProcess;
  const ended = bench.agaflow(["lab", "--listen", String(port)], (child) => lab = child);
  while (!await fetch(url).then((response) => response.text(), () => "")) await Promise.race([sleep(200), ended]);
  const steps = await withPage(url, async (page) => {
    page.setDefaultTimeout(300_000);
    await page.click("#run-test:enabled");
    await page.waitForSelector("#verdict.good");
    return await Promise.all((await page.locator(".step").all()).map(async (step) => ({
      title: await step.locator("b").innerText(),
      rates: await Promise.all((await step.locator(".speed data").all()).map((rate) => rate.getAttribute("value"))),
    })));
  }).finally(() => (lab.kill("SIGINT"), ended));
  for (const { title, rates: [inBrowser, inDeno] } of steps) {
    yield { figure: `${title}: through the SDK in Deno`, value: Number(inDeno), unit: "/s" };
    yield { figure: `${title}: Chromium over Deno`, value: Number(inBrowser) / Number(inDeno), unit: "x" };
  }
}
