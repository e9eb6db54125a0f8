// The actors inside one box of the graph, those in trouble first.
import { total } from "../../adf/account.ts";
import type { ActorStatus, Status } from "../../monitor/api.ts";
import { byId, counted, html, say, span } from "../page/dom.ts";
import { hasToken } from "./server.ts";
import { type Group, hertz, percent } from "./summary.ts";
import { refill } from "./widgets.ts";

const HEADS = ["Actor", "In", "Out", "Busy", "Queue", "Frames in", "Frames out", "Rejected", "Why", ""];

const urgency = ({ failed, masked }: ActorStatus): number => 2 * +failed + +masked;

export function drawMembers(group: Group | undefined, { channels, live }: Status): void {
  byId("members").hidden = !group;
  if (!group) return;
  say("members-name", `${group.name} (${group.use})`);
  const queues = Map.groupBy(channels, ({ to }) => to), table = byId<HTMLTableElement>("members-table");
  const rows = group.members.toSorted((a, b) => urgency(b) - urgency(a)).map((actor) => {
    const { name, role, rates, busy, account, failed, masked } = actor,
      fills = queues.get(name)?.map(({ fill }) => fill);
    const order = failed || masked ? "restart" : "mask";
    const isPossible = live && (order === "mask" ? role === "filter" : role !== "consumer");
    return [
      failed ? span("bad", `${name} failed`) : masked ? span("truth", `${name} masked`) : name,
      ...[hertz(rates.in), hertz(rates.out), percent(busy), fills ? percent(Math.max(...fills)) : ""],
      ...[account.in, account.out, total(account.rejected)].map(counted),
      Object.entries(account.rejected).map(([reason, frames]) => `${reason}: ${counted(frames)}`).join("; "),
      isPossible ? html("button", { name: order, value: name, disabled: !hasToken() }, order) : "",
    ];
  });
  // Cell by cell, so that a button is not replaced while it is being pressed.
  while (table.rows.length > rows.length + 1) table.deleteRow(-1);
  [HEADS, ...rows].forEach((cells, index) => {
    const row = table.rows[index] ?? table.insertRow();
    cells.forEach((cell, column) => refill(row.cells[column] ?? row.appendChild(html(index ? "td" : "th")), cell));
  });
}
