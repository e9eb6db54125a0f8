// A run in this process, with a monitor that is called without HTTP.
import { Run } from "../../runtime/engine/run.ts";
import { Monitor } from "../../runtime/monitor/monitor.ts";

export async function monitored(scratch, topology, settings = {}) {
  const monitor = new Monitor(),
    run = new Run(await scratch.plan(topology), { workers: 1, controlled: true, ...settings });
  monitor.watch(run);
  const { routes } = monitor,
    { closing } = run.watcher,
    ended = Promise.withResolvers(),
    leave = Promise.withResolvers();
  // The threads stay after the last frame, to be asked.
  run.watcher.closing = () => (ended.resolve(), leave.promise.then(closing));
  const result = run.execute();
  result.then(({ failures }) => ended.reject(new Error(failures[0]?.text)));
  const finish = () => (run.interrupt(), leave.resolve(), result);
  return {
    run,
    monitor,
    finish,
    ended: ended.promise.catch((error) => error),
    get: async (path, query = {}) => await routes[`GET ${path}`](undefined, new URLSearchParams(query)),
    post: async (path, body) => await routes[`POST ${path}`](body),
    [Symbol.asyncDispose]: () => finish().finally(() => monitor[Symbol.dispose]()),
  };
}
