// The entry of every worker thread.
import { Host } from "./host.ts";
import type { FromWorker, ToWorker } from "./protocol.ts";

const scope = self as unknown as {
  postMessage(message: FromWorker): void;
  onmessage(event: MessageEvent<ToWorker>): void;
};
const host = new Host((notice) => scope.postMessage(notice));

/** An error outside any hook ends the run, but the thread stays to close its files. */
function report(cause: unknown): [] {
  scope.postMessage({ kind: "crash", message: String(cause) });
  return [];
}

scope.onmessage = async ({ data: { number, command } }) =>
  scope.postMessage({ kind: "answer", number, answer: await host.obey(command).catch(report) });

addEventListener("error", (event) => (event.preventDefault(), report(event.error ?? event.message)));
addEventListener("unhandledrejection", (event) => (event.preventDefault(), report(event.reason)));
