// Loaded before the command that a benchmark times: saves the process's CPU time and peak memory as it exits.
import process from "node:process";

if (!("WorkerGlobalScope" in globalThis)) {
  addEventListener(
    "unload",
    () => Deno.writeTextFileSync(Deno.env.get("BENCH_USAGE_FILE")!, JSON.stringify(process.resourceUsage())),
  );
}
