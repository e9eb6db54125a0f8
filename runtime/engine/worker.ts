// The entry of every worker thread.
import { Host } from "./host.ts";
import type { FromWorker, ToWorker } from "./protocol.ts";

const scope = self as unknown as {
  postMessage(message: FromWorker): void;
  onmessage(event: MessageEvent<ToWorker>): void;
};
const host = new Host((notice) => scope.postMessage(notice));
scope.onmessage = async ({ data: { number, command } }) =>
  scope.postMessage({ kind: "answer", number, answer: await host.obey(command) });
