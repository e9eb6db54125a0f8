// The entry of every worker thread.
import { Host } from "./host.ts";
import type { Command, Notice } from "./protocol.ts";

const scope = self as unknown as { postMessage(notice: Notice): void; onmessage(event: MessageEvent<Command>): void };
const host = new Host((notice) => scope.postMessage(notice));
scope.onmessage = ({ data }) => host.obey(data);
