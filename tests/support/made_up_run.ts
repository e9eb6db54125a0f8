// A server with the status of a run of 180 crystals that is in trouble, and whose names try to be markup and escapes.
import { crystalName, emptyAccount } from "../../runtime/adf/mod.ts";
import { formatAddress } from "../../runtime/storage/net/address.ts";
import { serve } from "../../runtime/monitor/server.ts";
import { range } from "./frames.ts";

export const UNRULY = "<img src=x onerror=alert(1)>\x1b]2;title\x07\x1b[2J\x9b2J\r\nend";

const CRYSTALS = range(180).map(crystalName);

const actor = (name, inputs, more = {}) => ({
  ...{ name, group: name.split("/")[0], use: UNRULY, role: "filter", inputs, threads: [0], account: emptyAccount() },
  ...{ failed: false, masked: false, rates: { in: 1000, out: 1000, rejected: 0 }, busySeconds: 0, busy: 0, ...more },
});
const channel = (from, to, fill, dropped = 0) => ({ from, to, capacity: 2, fill, lossy: dropped > 0, dropped });

export const madeUpStatus = () => ({
  ...{ run: 7, topology: UNRULY.slice(0, 28), live: true, state: "running", step: { foil: UNRULY }, seconds: 3725 },
  warnings: [],
  actors: [
    actor("boards", [], { role: "producer", busy: 0.2, threads: [2], rates: { in: 0, out: 180e3, rejected: 0 } }),
    actor("split", ["boards"], { role: "split" }),
    ...CRYSTALS.map((name) => actor(`preprocess/${name}`, ["split"], { busy: 0.1 / 180, masked: name === "40A" })),
    ...CRYSTALS.map((name) =>
      actor(`psa/${name}`, [`preprocess/${name}`], { busy: 0.85 / 180, failed: name === "07B" })
    ),
    actor("build", CRYSTALS.map((name) => `psa/${name}`), { role: "builder", busy: 0.3, threads: [1] }),
  ],
  channels: [
    channel("boards", "split", 1, 12_345),
    ...CRYSTALS.flatMap((name) => [channel("split", `preprocess/${name}`, 0.2), channel(`psa/${name}`, "build", 0.1)]),
  ],
  crystals: CRYSTALS.map((name, id) => ({ id, name, frames: 1, rate: id === 3 ? 0 : 800 + 2 * id })),
  alarms: [{ kind: "silent_crystal", subject: "01A", text: `01A is silent ${UNRULY}`, since: 0 }],
  log: range(40).map((n) => ({ number: n + 1, time: 0, level: "warning", text: `line ${n + 1} ${UNRULY}` })),
});

export function serveMadeUpRun(routes = {}) {
  const status = madeUpStatus(),
    server = serve({ hostname: "127.0.0.1", port: 0 }, { "GET /api/status": () => status, ...routes });
  let stopped;
  const stop = () => stopped ??= server[Symbol.asyncDispose]();
  return { status, address: formatAddress(server.address), stop, [Symbol.asyncDispose]: stop };
}
