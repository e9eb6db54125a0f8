// The run's state, its buttons, its alarms and its log.
import type { Status } from "../../monitor/api.ts";
import { stepValues } from "../../monitor/step_values.ts";
import { byId, html, say, span } from "../page/dom.ts";
import { hasToken, post } from "./server.ts";
import { runLine, timeOfDay } from "./summary.ts";
import { refill, reporting } from "./widgets.ts";

/** The states in which each button works. */
const STATES: Record<string, Status["state"][]> = {
  "start": ["idle", "configured", "starting", "paused"],
  "disable": ["running"],
  "next-step": ["starting", "paused", "running"],
  "end-run": ["configured", "starting", "paused", "running"],
};

const LEVEL_CLASSES = { info: "", warning: "truth", alarm: "bad" };

let underWay = 0;

/** Without a status, the program has gone. */
export function drawButtons(status?: Status): void {
  for (const button of byId("orders").querySelectorAll("button")) {
    // A run that is slow to start can still be ended.
    const waits = underWay > 0 && button.name !== "end-run";
    button.disabled = !status || waits || !hasToken() || !STATES[button.name].includes(status.state);
  }
  for (const id of ["clear", "clear-all", "step"]) byId<HTMLButtonElement>(id).disabled = !status || !hasToken();
  byId("read-only").hidden = hasToken();
}

export function drawControls(status: Status): void {
  const { state, alarms, log, last } = status;
  Object.assign(byId("state"), { textContent: state, className: state });
  Object.assign(byId("run"), {
    textContent: runLine(status),
    className: state === "idle" && last?.complete === false ? "bad" : "",
  });
  say("start", state === "paused" ? "Resume" : "Start");
  document.title = `${alarms.length > 0 ? `⚠ ${alarms.length} · ` : ""}${state} · agaflow`;
  refill(byId("alarms"), ...alarms.map(({ since, text }) => html("li", {}, span("quiet", timeOfDay(since)), text)));
  say("alarm-count", `${alarms.length} alarm${alarms.length === 1 ? "" : "s"}`);
  byId("alarm-bar").hidden = alarms.length === 0;
  refill(
    byId("log"),
    ...log.toReversed().map(({ time, level, text }) =>
      html("li", {}, span("quiet", timeOfDay(time)), span(LEVEL_CLASSES[level], text))
    ),
  );
}

/** `done` is called when an order has been sent, and when it has been answered. */
export function takeOrders(done: () => void): void {
  async function send({ name: order, value: name }: HTMLButtonElement): Promise<void> {
    const question =
      { "end-run": "End the run, and close its files?", "mask": `Drop ${name} from the analysis?` }[order];
    if (question && !confirm(question)) return;
    const words = byId<HTMLInputElement>("step").value.match(/\S+/g) ?? [];
    const opensStep = order === "next-step" || (order === "start" && byId("state").className !== "paused");
    const answered = post("/api/control", { order, name, values: opensStep ? stepValues(words) : undefined });
    underWay++, done();
    await answered.finally(() => (underWay--, done()));
  }
  for (const id of ["orders", "members-table"]) {
    byId(id).onclick = ({ target }) => target instanceof HTMLButtonElement && reporting(() => send(target))();
  }
}
