// The online topology for 20 minutes, with chunks, a dashboard and pyami clients that come and go.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { median } from "../../kernels/common/statistics.ts";
import { total } from "../../runtime/adf/mod.ts";
import type { RunReport } from "../../runtime/cli/run_report.ts";
import type { Status } from "../../runtime/monitor/api.ts";
import { withPage } from "../support/browser.ts";
import { freeTcpPort } from "../support/ports.ts";
import { ROOT } from "../support/programs.ts";
import { type Row, Workbench } from "./workbench.ts";

const MINUTES = Number(Deno.env.get("AGAFLOW_SOAK_MINUTES") ?? 20);
const PAGES = ["", "#page=spectra&spectrum=psa/core.energy", "#page=spectra&spectrum=track/gamma.energy"];
const VISIT_MS = 10_000;

function residentMegabytes(pid: number): number {
  return Number(/VmRSS:\s*(\d+)/.exec(Deno.readTextFileSync(`/proc/${pid}/status`))![1]) * 1024 / 1e6;
}

/** Every other client is killed, and so frees nothing itself. */
async function visitWithPyami(port: number, visit: number): Promise<void> {
  const client = new Deno.Command("python3", {
    args: ["-B", join(ROOT, "tests/bench/pyami_client.py"), String(port), "20"],
    env: { PYTHONPATH: join(ROOT, "python/src") },
    ...{ stdin: "piped", stdout: "null" },
  }).spawn();
  const input = client.stdin.getWriter();
  await sleep(VISIT_MS / 2);
  await input.write(new TextEncoder().encode("\n"));
  await sleep(VISIT_MS / 2);
  if (visit % 2) client.kill("SIGKILL");
  await input.close().catch(() => {});
  if (!(await client.status).success && visit % 2 === 0) throw new Error("a pyami client failed");
}

export async function* soak(): AsyncIterable<Row> {
  using bench = new Workbench();
  const port = freeTcpPort(), url = `http://127.0.0.1:${port}/`;
  let pid = 0;
  const words = `run online --out out --set chunk_size=20MB --json --listen ${port}`.split(" ");
  const run = bench.agaflow(words, (child) => pid = child.pid);
  const status = (): Promise<Status> => fetch(`${url}api/status`).then((response) => response.json());
  while ((await status().catch(() => undefined))?.state !== "running") await Promise.race([sleep(500), run]);

  const memory: number[] = [], files: number[] = [], alarms = new Set<string>();
  let pageErrors = 0;
  for (const end = performance.now() + 60_000 * MINUTES; performance.now() < end;) {
    const visit = memory.length;
    await withPage(url + PAGES[visit % PAGES.length], async (_, trouble) => {
      await visitWithPyami(port, visit);
      pageErrors += trouble.length;
    });
    for (const { kind } of (await status()).alarms) alarms.add(kind);
    memory.push(residentMegabytes(pid)), files.push([...Deno.readDirSync(`/proc/${pid}/fd`)].length);
  }
  await bench.agaflow(["ctl", "--connect", String(port), "quit"]);
  const { totals }: RunReport = JSON.parse((await run).stdout);

  const quarter = (values: number[], n: number): number =>
    median(values.slice(Math.floor(n * values.length / 4), Math.floor((n + 1) * values.length / 4)));
  yield { figure: `visits of a browser and a pyami client in ${MINUTES} min`, value: memory.length, unit: "" };
  for (const n of [0, 1, 2, 3]) yield { figure: `memory in quarter ${n + 1}`, value: quarter(memory, n), unit: "MB" };
  const growth = 100 * (quarter(memory, 3) / quarter(memory, 1) - 1);
  yield { figure: "growth of memory from the second quarter to the last", value: growth, unit: "%", atMost: 5 };
  yield { figure: "growth of open files", value: quarter(files, 3) - quarter(files, 1), unit: "", atMost: 2 };
  const unbalanced = Object.values(totals).filter((account) =>
    account.in !== account.passed + account.consumed + total(account.rejected) ||
    account.out !== account.passed + account.created
  );
  yield { figure: "accounts that do not balance", value: unbalanced.length, unit: "", atMost: 0 };
  const folder = [...Deno.readDirSync(bench.path("out"))].find(({ name }) => /^run_\d+$/.test(name))!.name;
  await bench.agaflow(["runs", "verify", join("out", folder)]);
  yield { figure: "frames recorded, and verified", value: totals.record.in, unit: "" };
  yield { figure: "frames not recorded", value: totals.boards.out - totals.record.in, unit: "", atMost: 0 };
  yield { figure: `kinds of alarm ${[...alarms].join(" ")}`, value: alarms.size, unit: "", atMost: 0 };
  yield { figure: "errors in the page", value: pageErrors, unit: "", atMost: 0 };
}
