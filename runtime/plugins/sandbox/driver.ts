// Stands in the engine for an actor that runs in a sandbox. Nothing that comes back is passed on unchecked.
import { type Account, Batch, emptyAccount } from "../../adf/mod.ts";
import { replacePaths } from "../../sdk/access.ts";
import type { Outcome } from "../../sdk/actor.ts";
import { type ActorHandle, type Circumstances, Fault } from "../../sdk/driver.ts";
import { named } from "../../sdk/manifest.ts";
import { MOST_BINS, Spectrum } from "../../sdk/spectrum.ts";
import type { Transition } from "../../sdk/transition.ts";
import { OutputFile } from "../../storage/output_file.ts";
import type { PlanNode } from "../../topology/plan.ts";
import { draftOf } from "../../topology/sandboxing.ts";
import { Audit } from "./audit.ts";
import { type Answer, faultOf, type SandboxClient } from "./client.ts";
import { type ActorRequest, Violation } from "./wire.ts";

const MOST_WARNINGS = 20;

export class SandboxedDriver implements ActorHandle {
  account: Account = emptyAccount();
  state: NonNullable<Answer["state"]> = { advances: false };
  readonly stateless: boolean;
  readonly spectra = new Map<string, Spectrum>();
  #number: number;
  #audit: Audit;
  #given: Batch[] = [];
  #outputs: string[] = [];
  #files: OutputFile[] = [];
  #warnings = 0;
  #failed = false;

  static async start(client: SandboxClient, node: PlanNode, context: Circumstances): Promise<SandboxedDriver> {
    const { manifest, plugin } = node.actor!, { name, inputs, catalogue } = context;
    await client.loadOnce(plugin!.hash, named(catalogue.types.filter(({ record }) => record)));
    const driver = new SandboxedDriver(client, node, context);
    const options = replacePaths(
      manifest.options,
      context.options,
      (path, kind) => kind === "outputFile" ? (driver.#outputs.push(path), draftOf(path)) : path,
    );
    await driver.#call({
      call: "start",
      name,
      options,
      inputs,
      policy: node.policy,
      run: { ...context.run, actors: [] },
    })
      .catch((fault: Fault) => Promise.reject(fault.cause));
    return driver;
  }

  private constructor(
    private readonly client: SandboxClient,
    { actor }: PlanNode,
    private readonly context: Circumstances,
  ) {
    this.#number = client.actors++;
    this.stateless = actor!.manifest.stateless;
    this.#audit = new Audit(actor!.manifest, context.catalogue);
  }

  collect(): Batch[] {
    return this.#given.splice(0);
  }

  async transition(transition: Transition): Promise<void> {
    try {
      for (const path of transition.kind === "beginRun" ? this.#outputs : []) this.#files.push(new OutputFile(path));
    } catch (cause) {
      throw new Fault(cause);
    }
    await this.#call({ call: "transition", transition });
  }

  async rehearse(batch: Batch): Promise<Batch> {
    await this.#call({ call: "rehearse" }, batch);
    return Batch.join(this.collect());
  }

  async process(batch: Batch | undefined, watermark: number): Promise<number> {
    if (!batch && !this.state.advances) return watermark;
    const promised = Number(await this.#call({ call: "process", watermark: String(watermark) }, batch));
    if (!Number.isNaN(promised)) return promised;
    throw await this.#stop(new Violation("its advance hook returned no watermark"));
  }

  async produce(): Promise<boolean> {
    return await this.#call({ call: "produce" }) === true;
  }

  async flush(): Promise<void> {
    await this.#call({ call: "flush" });
  }

  /** The plugin's files get their names here, even if it has been stopped. */
  async close(outcome: Outcome): Promise<void> {
    try {
      if (!(this.#failed && this.client.ended)) await this.#call({ call: "close", outcome });
    } finally {
      const closing = this.#files.map((file) => file.close(outcome.complete && !this.#failed));
      await Promise.all(closing).catch((cause) => Promise.reject(new Fault(cause)));
    }
  }

  async #call(request: ActorRequest, batch?: Batch): Promise<Answer["result"]> {
    const counted = request.call !== "rehearse";
    let answer: Answer;
    try {
      if (batch) this.#audit.noteInput(batch, counted);
      answer = await this.client.ask({ ...request, actor: this.#number }, batch && [batch]);
      this.#failed ||= answer.fault !== undefined;
      this.#accept(answer, counted);
      if (request.call === "close") this.#acceptSpectra(answer);
    } catch (error) {
      throw await this.#stop(error, batch);
    }
    if (batch) this.client.pool.giveBack(batch);
    if (!answer.fault) return answer.result;
    const { origin } = answer.fault, source = origin && this.#audit.sourceOf(origin.source);
    throw faultOf({ ...answer.fault, origin: source === undefined ? undefined : { ...origin!, source } });
  }

  #accept(
    { sources, deliveries, account = this.account, state = this.state, warnings }: Answer,
    counted: boolean,
  ): void {
    for (const { path, unit } of sources) this.#audit.addSource(() => this.context.source(path, unit));
    const batches = deliveries.map((delivery) => this.#audit.admit(delivery, counted));
    this.#audit.checkAccount(account, this.#failed);
    this.#given.push(...batches.filter(({ count }) => count > 0));
    this.account = account, this.state = state;
    for (const warning of warnings) if (this.#warnings++ < MOST_WARNINGS) this.context.warn(warning);
  }

  #acceptSpectra({ spectra, files }: Answer): void {
    const bins = spectra.map(({ x, y }) => x.bins * (y?.bins ?? 1));
    if ((this.client.bins += bins.reduce((a, b) => a + b, 0)) > MOST_BINS) {
      throw new Violation(`its spectra have more than the limit of ${MOST_BINS} bins in all`);
    }
    spectra.forEach(({ name, x, y, outside }, index) => {
      if (files[index]?.length !== Float64Array.BYTES_PER_ELEMENT * bins[index]) {
        throw new Violation(`its spectrum ${name} does not fit its axes`);
      }
      const spectrum = new Spectrum(x, y);
      spectrum.add({ counts: new Float64Array(files[index].buffer), outside });
      this.spectra.set(name, spectrum);
    });
  }

  /** The fault for a process that has ended, or must. Which frame of `batch` it was at is not known. */
  async #stop(error: unknown, batch?: Batch): Promise<Fault> {
    this.#failed = true;
    const cause = error instanceof Violation ? await this.client.end(`was stopped: ${error.message}`) : error;
    const fault = new Fault(cause, batch, batch?.count ? 0 : -1);
    if (fault.origin) fault.message = `in the batch that starts here, ${fault.message}`;
    return fault;
  }
}
