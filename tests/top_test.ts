import assert from "node:assert/strict";
import { summarise } from "../runtime/web/dashboard/summary.ts";
import { listen } from "./support/listening.ts";
import { madeUpStatus, serveMadeUpRun } from "./support/made_up_run.ts";
import { COMMAND, findProgram } from "./support/programs.ts";
import { Scratch } from "./support/run.ts";
import { until } from "./support/waiting.ts";

Deno.test("the bottleneck is the actor that takes the time, and a run that keeps up has none", () => {
  const status = madeUpStatus(), { actors, channels, bottleneck } = summarise(status);
  assert.deepEqual(actors.map(({ name, count }) => `${name} ${count}`), [
    "boards 1",
    "preprocess 180",
    "psa 180",
    "build 1",
  ]);
  assert.deepEqual(channels.map(({ fill, dropped }) => [fill?.toFixed(2), dropped]), [
    ["1.00", 12_345],
    [undefined, 0],
    ["0.10", 0],
  ]);
  assert.equal(bottleneck, "psa");
  for (const actor of status.actors) if (actor.group === "psa") actor.busy = 0;
  assert.equal(summarise(status).bottleneck, "preprocess", "a stage that waits shows by its full queue");
  for (const channel of status.channels) channel.fill = 0;
  assert.equal(summarise(status).bottleneck, undefined);
  assert.equal(summarise({ ...status, live: false }).bottleneck, "boards");
});

Deno.test("in a pipe top prints one screen of a real run, and it says so if there is none", async () => {
  using scratch = new Scratch({
    "t.yaml": `actors:
      boards: { use: simulator, emit: hits, crystals: 00A..00C, endless: true, real_time: true, rate: 5 kHz }
      save:   { use: adf-writer, from: boards, file: hits.adf }`,
  });
  await using program = await listen(scratch, "t.yaml");
  const top = () => scratch.agaflow("top", "--connect", program.address);
  await until(async () => (await program.status()).crystals.filter(({ rate }) => rate > 0).length === 3);
  const { code, stdout } = await top();
  assert.equal(code, 0);
  assert.match(stdout, /^RUNNING +Run 1 · 00:0/);
  assert.match(stdout, /^boards +[1-9][\d.]* k?Hz/m);
  assert.match(stdout, /^00A +[1-9][\d.]* Hz +00B/m);
  program.child.kill("SIGKILL");
  await program.ended;
  assert.match((await top()).stderr, /no run answers/);
});

Deno.test({
  name: "top fits 180 crystals into a small terminal, obeys no escape in a name, and leaves the terminal as it was",
  ignore: !findProgram("tmux"),
  async fn() {
    using scratch = new Scratch();
    await using run = serveMadeUpRun();
    const tmux = async (...args) => {
      const options = { args: ["-u", "-f", "/dev/null", "-S", scratch.path("tmux"), ...args] };
      return new TextDecoder().decode((await new Deno.Command("tmux", options).output()).stdout);
    };
    const showing = (pattern) => until(async () => pattern.exec(await tmux("capture-pane", "-p"))?.input);
    const script =
      'echo before; was=$(stty -g); "$@"; echo "status $?"; [ "$was" = "$(stty -g)" ] && echo same; read x';
    await tmux(
      "new-session",
      "-d",
      "-x",
      "80",
      "-y",
      "24",
      "sh",
      "-c",
      script,
      "sh",
      Deno.execPath(),
      ...COMMAND,
      "top",
      "--connect",
      run.address,
    );
    try {
      const screen = await showing(/line 40 <img.* end/);
      assert.match(screen, /^RUNNING {2}Run 7 · 01:02:05 · foil=<img/);
      assert.match(screen, /^ALARM .* 01A is silent/m);
      assert.match(screen, /^psa ×180 +180 kHz +85 %.* 1 failed bottle/m);
      assert.match(screen, /^preprocess ×180 .* 100 % █+ +12,345 +0 1 masked$/m);
      assert.equal(screen.match(/\d\d[▁-█!x]{3}/g).length, 60);
      assert.match(screen, /01![▁-█]{2}.*07[▁-█]![▁-█].*40x/s);
      assert.notEqual((await tmux("display-message", "-p", "#{pane_title}")).trim(), "title");

      await tmux("resize-window", "-x", "200", "-y", "50");
      await showing(/59C +1\.16 kHz/);
      await run.stop();
      await showing(/^NO ANSWER since.*bottleneck/s);
      await tmux("send-keys", "q");
      assert.equal((await showing(/same/)).trim(), "before\nstatus 0\nsame");
    } finally {
      await tmux("kill-server");
    }
  },
});
