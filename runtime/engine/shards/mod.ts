import type { BatchPool } from "../../adf/mod.ts";
import type { Sharding } from "../../topology/sharding.ts";
import { type Route, type Scatter, toAll } from "../scatter.ts";
import { Borders } from "./borders.ts";
import { Router } from "./router.ts";
import { Slicer } from "./slicer.ts";

export type { Router };

/** The merge before it does the work. */
class Join extends Router {
  #toAll = toAll(this.routes, this.pool);

  scatter: Scatter = (message) => {
    const { account, routed } = this, count = message.batch?.count ?? 0;
    account.in += count, account.passed += count, account.out += count;
    routed.fill(account.out);
    return this.#toAll(message);
  };
}

/** `routes` are in the order of the plan's nodes. */
export function routerFor(sharding: Sharding, routes: Route[], pool: BatchPool): Router {
  if (sharding.kind === "slices") return new Slicer(routes, pool, sharding);
  return sharding.kind === "borders" ? new Borders(routes, pool, sharding) : new Join(routes, pool);
}
