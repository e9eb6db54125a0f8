// An agent, as a run sees it.
import { InputError } from "../adf/error.ts";
import { nodesOn, threadsOf } from "../engine/placement.ts";
import type { Spans } from "../engine/venue.ts";
import { storedPackage } from "../plugins/package.ts";
import { pathsIn } from "../sdk/access.ts";
import { fileDigest } from "../storage/cache.ts";
import { sha256 } from "../storage/fingerprints.ts";
import type { PlanNode } from "../topology/plan.ts";
import type { Candidate } from "./assign.ts";
import { Line } from "./calls.ts";
import type { Connection } from "./connection.ts";
import { type Bundle, type Depot, walk } from "./depot.ts";
import { invitationsOf, type Offer, prefixOf, RUN_END } from "./roster.ts";
import type { Assignment } from "./share.ts";
import { stampOf } from "./stamps.ts";
import type { AgentService, Cargo, RunService } from "./visit.ts";

const INVITATION_MS = 5000;

const pathsOf = ({ actor, options }: PlanNode): ReturnType<typeof pathsIn> =>
  pathsIn(actor?.manifest.options ?? {}, actor ? options : {});

function writtenBy(node: PlanNode): string[] {
  const { outputFile, outputFolder } = pathsOf(node);
  return [...outputFile, ...outputFolder];
}

export class Member {
  readonly line: Line<AgentService>;

  static async invite(
    connection: Connection,
    offer: Offer,
    invitation: { run: string; patienceMs: number },
    news: RunService,
  ): Promise<Member> {
    await connection.nats.request(invitationsOf(offer.id), JSON.stringify(invitation), { timeout: INVITATION_MS })
      .catch(() => Promise.reject(new InputError(`the agent ${offer.name} has stopped answering`)));
    const ends = { prefix: prefixOf(invitation.run), here: RUN_END, there: offer.id };
    return new Member(offer, new Line(connection, ends, invitation.patienceMs, news));
  }

  private constructor(readonly offer: Offer, line: Line<AgentService>) {
    this.line = line;
  }

  /** An actor that opens sockets or the like is bound to a machine in ways that only the user knows. */
  async survey(nodes: PlanNode[]): Promise<Candidate> {
    const seen = await this.#sees(nodes.flatMap((node) => pathsOf(node).inputFiles));
    const writable = new Set(await this.line.call.mayWrite(nodes.flatMap(writtenBy)));
    const able = new Set(nodes.filter((node) =>
      Object.keys(node.actor?.manifest.capabilities ?? {}).length === 0 &&
      pathsOf(node).inputFiles.every((path) => seen.has(path)) && writtenBy(node).every((path) => writable.has(path))
    ));
    return { ...this.offer, canRun: (node) => able.has(node) };
  }

  async start(assignment: Assignment, depot: Depot, force: boolean): Promise<Spans> {
    const { setup: { nodes, placement }, route: { machine } } = assignment;
    const own = threadsOf(placement, machine).flatMap((thread) => nodesOn(placement, thread));
    const cargo: Cargo = { plugins: [], bundles: await this.#bundles(own.map((node) => nodes[node])) };
    const contents = new Map(
      cargo.bundles.flatMap(({ files }) => files).map((
        { path, sha256 },
      ) => [sha256, (): Promise<Uint8Array> => Deno.readFile(path)]),
    );
    // It needs the frame types of the other machines' plugins too.
    for (const hash of new Set(nodes.flatMap(({ actor }) => actor?.plugin?.hash ?? []))) {
      const { archive } = (await storedPackage(hash))!;
      cargo.plugins.push(sha256(archive));
      contents.set(sha256(archive), () => Promise.resolve(archive));
    }
    for (const hash of await this.line.call.lacks([...contents.keys()])) await depot.put(hash, contents.get(hash)!);
    return await this.line.call.start(assignment, cargo, force);
  }

  async #sees(paths: string[]): Promise<Set<string>> {
    const stamps = [...new Set(paths)].flatMap((path): [string, string][] => {
      const stamp = stampOf(path);
      return stamp ? [[path, stamp]] : [];
    });
    return new Set(await this.line.call.sees(stamps));
  }

  /** The files and folders that the nodes' options name, and that the agent cannot read where they are. */
  async #bundles(nodes: PlanNode[]): Promise<Bundle[]> {
    const bundles = [];
    for (const root of new Set(nodes.flatMap((node) => pathsOf(node).inputPath))) {
      const all = walk(root), seen = await this.#sees(all.map(({ path }) => path)), files = [];
      if (all.length === 0) throw new InputError(`${root} is neither a file nor a folder, so it cannot be sent`);
      if (seen.size === all.length) continue;
      for (const { path, isFile } of all) if (isFile) files.push({ path, sha256: await fileDigest(path) });
      bundles.push({ path: root, files });
    }
    return bundles;
  }
}
