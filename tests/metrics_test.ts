import assert from "node:assert/strict";
import grafana from "../docs/grafana.json" with { type: "json" };
import { listen } from "./support/listening.ts";
import { findProgram } from "./support/programs.ts";
import { Scratch } from "./support/run.ts";
import { until } from "./support/waiting.ts";

// 00B is silent from the start, so that there is an alarm.
const TOPOLOGY = `actors:
  boards: { use: simulator, emit: hits, endless: true, real_time: true, rate: 50 kHz, crystals: 00A..00C, faults: { silent: 00B } }
  sort:   { use: time-sorter, each: 00A..00C, from: boards }
  build:  { use: event-builder, from: sort, min_fold: 2 }
  save:   { use: adf-writer, from: build, file: events.adf }
`;

function freePort() {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

Deno.test({
  name: "promtool accepts the metrics, and a Prometheus that scrapes a run answers each of Grafana's queries",
  ignore: !findProgram("prometheus") || !findProgram("promtool"),
  async fn() {
    using scratch = new Scratch({ "t.yaml": TOPOLOGY });
    await using program = await listen(scratch, "t.yaml", "--workers", "1", "--out", 'odd "name\\');
    const scrape_configs = [{
      job_name: "agaflow",
      scrape_interval: "500ms",
      static_configs: [{ targets: [program.address] }],
    }];
    scratch.write("prometheus.yml", JSON.stringify({ scrape_configs }));
    const address = `127.0.0.1:${freePort()}`;
    await using _ = new Deno.Command("prometheus", {
      args: ["--config.file=prometheus.yml", "--storage.tsdb.path=data", `--web.listen-address=${address}`],
      cwd: scratch.folder,
      stderr: "null",
    }).spawn();
    const ask = async (query) => {
      const answer = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`)
        .then((response) => response.json()).catch(() => undefined);
      assert.notEqual(answer?.status, "error", answer?.error);
      return answer?.data.result.length > 0 && answer.data.result;
    };
    for (const { expr } of grafana.panels.flatMap(({ targets }) => targets)) {
      await until(() => ask(expr.replaceAll("$__rate_interval", "1m")));
    }
    const [{ metric }] = await ask('agaflow_alarm{kind="silent_crystal"}');
    assert.equal(metric.subject, "00B");
    assert.equal((await ask("agaflow_disk_free_bytes"))[0].metric.folder, scratch.path('odd "name\\'));

    const promtool = new Deno.Command("promtool", { args: ["check", "metrics"], stdin: "piped" }).spawn();
    await (await fetch(`http://${program.address}/metrics`)).body.pipeTo(promtool.stdin);
    assert.ok((await promtool.status).success);
    assert.match((await program.ctl("status")).stdout, /^alarm: 00B: no frames since the run began$/m);
    await program.ctl("quit");
    assert.match((await program.ended).stderr, /^alarm: 00B: no frames/m);
  },
});
