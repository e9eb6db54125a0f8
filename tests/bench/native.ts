// The product beside native C versions of today's PSA and tracking, where that yardstick lies beside the checkout.
import { existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { ROOT } from "../support/programs.ts";
import type { Row } from "./workbench.ts";

const YARDSTICK = join(ROOT, "../shared/yardstick/yardstick");

type Limits = Pick<Row, "atLeast" | "atMost">;
const ERROR = "mean error mm", SPEED = "events/s", PRODUCT = "product %", FIRST = "first hit right %";
const NO_WORSE = { "efficiency %": { atLeast: 1 }, "P/T %": { atLeast: 1 }, [FIRST]: { atLeast: 1 } };
// Half a point of the native figures, which are 28 % and 39 %.
const THE_SAME = { "efficiency %": { atLeast: 0.983, atMost: 1.017 }, "P/T %": { atLeast: 0.988, atMost: 1.012 } };

const RUNS: [string, Record<string, Limits>][] = [
  ["psa realistic", { [SPEED]: { atLeast: 20 }, [ERROR]: { atMost: 0.78 } }],
  ["psa ideal", { [SPEED]: { atLeast: 12 }, [ERROR]: { atMost: 0.85 } }],
  ["psa realistic --set method=adaptive --megabytes 100", {
    [SPEED]: { atLeast: 0.8 },
    [ERROR]: { atLeast: 0.97, atMost: 1.03 },
  }],
  ["tracking m30", { [SPEED]: { atLeast: 3 }, [PRODUCT]: { atLeast: 1.25 }, ...NO_WORSE }],
  ["tracking m1", { [SPEED]: { atLeast: 1.5 }, [PRODUCT]: { atLeast: 1.4 }, ...NO_WORSE }],
  ["tracking m30 --set method=oft", { [SPEED]: { atLeast: 1.5 }, ...THE_SAME }],
];

export async function* native(): AsyncGenerator<Row> {
  if (!existsSync(YARDSTICK)) return console.log(`Skipped: there is no ${YARDSTICK}`);
  const env = { PATH: dirname(Deno.execPath()) + delimiter + Deno.env.get("PATH") };
  for (const [run, limits] of RUNS) {
    const { success, stdout } = await new Deno.Command(YARDSTICK, {
      args: [...run.split(" "), "--json"],
      cwd: ROOT,
      env,
      stderr: "inherit",
    }).output();
    if (!success) throw new Error(`The yardstick failed on ${run}.`);
    const { native, product, ratio } = JSON.parse(new TextDecoder().decode(stdout));
    for (const [figure, limit] of Object.entries(limits)) {
      const [ours, theirs] = [product, native].map((row) => Number(row[figure].toPrecision(4)));
      yield {
        figure: `${run.replace(/ --set| --megabytes.*/g, "")}: ${figure}, ${ours} over ${theirs}`,
        value: ratio[figure],
        unit: "x",
        ...limit,
      };
    }
  }
}
