// The worker in which a plugin runs. The plugin can tamper with all of this, so the other end trusts none of it.
import { type Batch, BatchPool, Catalogue, InputError } from "../../adf/mod.ts";
import type { Actor } from "../../sdk/actor.ts";
import { Driver, Fault } from "../../sdk/driver.ts";
import { isExpected } from "../../sdk/errors.ts";
import { provideKernel } from "../../sdk/kernel.ts";
import { frameTypesOf, manifestOf, recordsAmong } from "../../sdk/manifest.ts";
import { withoutNulls } from "../../sdk/read_options.ts";
import type { FaultReport, Reply } from "./reply.ts";
import { exchangeIn, socketIn } from "./warden.ts";
import { type ActorRequest, type Cargo, type Contents, type Delivery, type Request, Wire } from "./wire.ts";

const MOST_WARNINGS = 20;

/** A module from a `blob:` URL needs permission for each of its imports, which one from a file does not. */
export async function importPlugin(
  code: Uint8Array<ArrayBuffer>,
  kernels: [name: string, wasm: Uint8Array<ArrayBuffer>][],
): Promise<{ default?: Actor }> {
  for (const [name, wasm] of kernels) provideKernel(name, new WebAssembly.Module(wasm));
  return await import(URL.createObjectURL(new Blob([code], { type: "text/javascript" })));
}

function reportOf(error: unknown): FaultReport {
  const { message, cause, origin, timestamp } = error instanceof Fault ? error : new Fault(error);
  return { message, origin, timestamp, stack: isExpected(cause) ? undefined : (cause as Error | undefined)?.stack };
}

function takeIn({ batch, origins }: Delivery): Batch {
  for (let at = 0; at < origins.length; at += 2) batch.commit(origins[at], origins[at + 1]);
  return batch;
}

/** One of an `each`. */
class Instance {
  driver?: Driver;
  #news: Pick<Reply, "warnings" | "sources"> = { warnings: [], sources: [] };
  #warnings = new Set<string>();
  #sources = 0;
  #activity = "";

  constructor(readonly actor: Actor, readonly catalogue: Catalogue, readonly pool: BatchPool) {}

  async answer(request: ActorRequest, batch?: Batch): Promise<[Partial<Reply>, Batch[], Uint8Array[]]> {
    const reply: Partial<Reply> = {}, batches: Batch[] = [];
    try {
      if (request.call === "rehearse") batches.push(await this.driver!.rehearse(batch!));
      else reply.result = await this.#call(request, batch) ?? undefined;
      reply.state = this.driver && { ...this.driver.state, advances: this.driver.hooks.advance !== undefined };
    } catch (error) {
      reply.fault = reportOf(error);
    }
    batches.push(...this.driver?.collect() ?? []);
    const spectra = request.call === "close" ? [...this.driver!.spectra] : [];
    reply.spectra = spectra.map(([name, { x, y, outside }]) => ({ name, x, y, outside }));
    Object.assign(reply, this.#news, { account: this.driver?.account });
    this.#news = { warnings: [], sources: [] };
    return [reply, batches, spectra.map(([, { counts }]) => new Uint8Array(counts.buffer))];
  }

  async #call(request: ActorRequest, batch?: Batch): Promise<string | boolean | void> {
    if (request.call === "start") return await this.#start(request);
    if (request.call === "process") return String(await this.driver!.process(batch, Number(request.watermark)));
    if (request.call === "produce") return Boolean(await this.driver!.produce());
    if (request.call === "close") await this.driver!.close(request.outcome);
    else await (request.call === "transition" ? this.driver!.transition(request.transition) : this.driver!.flush());
  }

  async #start({ name, options, inputs, policy, run }: ActorRequest & { call: "start" }): Promise<void> {
    this.driver = await Driver.start(
      this.actor,
      {
        ...{ name, options: withoutNulls(options), inputs, catalogue: this.catalogue, run },
        requestChunk(): never {
          throw new InputError("only a built-in recorder can ask for a chunk");
        },
        warn: (message) => {
          if (this.#warnings.has(message) || this.#warnings.size === MOST_WARNINGS) return;
          this.#warnings.add(message), this.#news.warnings.push(String(message));
        },
        report: (activity) => void (activity !== this.#activity && console.log(this.#activity = activity)),
        // Negative numbers cannot be taken for the sources of the frames that come in.
        source: (path, unit) => (this.#news.sources.push({ path, unit }), -++this.#sources),
      },
      this.pool,
      policy,
    );
  }
}

class Guest {
  #pool = new BatchPool();
  #makeInstance?: () => Instance;
  #instances: Instance[] = [];

  constructor(private readonly wire: Wire) {}

  async serve(): Promise<never> {
    for (;;) {
      const request = await this.wire.readHead() as Request & Contents & { id: number };
      this.#answer(request, await this.wire.readCargo(request, this.#pool));
    }
  }

  async #answer(request: Request & { id: number }, { deliveries, files }: Cargo): Promise<void> {
    const { id } = request;
    if (request.call === "load") {
      const reply = await this.#load(request, files).catch((error) => ({ fault: reportOf(error) }));
      return await this.wire.send({ id, ...reply });
    }
    const instance = this.#instances[request.actor] ??= this.#makeInstance!();
    const [reply, batches, spectra] = await instance.answer(request, deliveries.map(takeIn)[0]);
    await this.wire.send({ id, ...reply }, batches, spectra, request.actor);
    for (const batch of batches) this.#pool.giveBack(batch);
  }

  async #load(request: Request & { call: "load" }, [code, ...kernels]: Cargo["files"]): Promise<Partial<Reply>> {
    const { default: actor } = await importPlugin(code, request.kernels.map((name, index) => [name, kernels[index]]));
    if (typeof actor?.start !== "function") throw new InputError("mod.ts must have `export default defineActor(...)`");
    const catalogue = new Catalogue([...recordsAmong(request.records), ...frameTypesOf(actor)]);
    this.#pool = new BatchPool(request.batchBytes);
    this.#makeInstance = () => new Instance(actor, catalogue, this.#pool);
    return { manifest: manifestOf(actor) };
  }
}

export async function serve(folder: string): Promise<void> {
  const scope = self as unknown as Worker & EventTarget, tellWarden = scope.postMessage.bind(scope);
  const listener = Deno.listen({ transport: "unix", path: socketIn(folder) });
  tellWarden("listening");
  const wire = new Wire(await listener.accept(), exchangeIn(folder));
  listener.close();
  Deno.permissions.revokeSync({ name: "net", host: `unix:${socketIn(folder)}` });
  // Reading stays: the folder holds nothing private, and a grant of any folder above it would go too.
  Deno.permissions.revokeSync({ name: "write", path: folder });

  // The warden must hear of a crash before the socket closes, since the run then ends the process.
  const crash = (event: Event, cause: unknown): void => (event.preventDefault(), tellWarden(String(cause)));
  addEventListener("error", (event) => crash(event, event.error ?? event.message));
  addEventListener("unhandledrejection", (event) => crash(event, event.reason));
  await new Guest(wire).serve().catch(() => {});
}
