// Loaded before the command that a benchmark times: saves the process's CPU time and peak memory as it exits.
import process from "node:process";

function saveUsage(): void {
  // Not getrusage's maxRSS, which on Linux survives exec and so can be the parent's.
  const peakKibibytes = Number(/VmHWM:\s*(\d+)/.exec(Deno.readTextFileSync("/proc/self/status"))![1]);
  const usage = { ...process.resourceUsage(), peakKibibytes };
  Deno.writeTextFileSync(Deno.env.get("BENCH_USAGE_FILE")!, JSON.stringify(usage));
}

if (!("WorkerGlobalScope" in globalThis)) addEventListener("unload", saveUsage);
