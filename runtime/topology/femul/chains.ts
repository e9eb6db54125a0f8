// The syntax of a femul topology file: chains of actors, with their loops written out.
import { type Row, rowsOf } from "../../../kernels/common/text_table.ts";
import { crystalId, crystalName, InputError } from "../../adf/mod.ts";
import { suggest } from "../../sdk/setting.ts";

const ROLES = ["Producer", "Builder", "Filter", "Consumer", "Dispatcher"] as const;
const MOST_CHAINS = 2000;
const MOST_LINKS = 32;

export type Role = typeof ROLES[number];

export interface Link {
  role: Role;
  /** The actor's class. A Dispatcher gives that of the Builder which it feeds. */
  name: string;
  row: Row;
}

export interface Chain {
  /** Its settings are in this folder of Conf. */
  folder: string;
  row: Row;
  looped: boolean;
  links: Link[];
}

/** No YAML topology has a line that starts like these. */
export const isFemulTopology = (text: string): boolean => /^[ \t]*(LOOP[ \t]+[^\s:]|Chain[ \t]+\d)/im.test(text);

function checkLinks({ row, links }: Chain): void {
  const announced = row.integer(1, "the number of actors", 2, MOST_LINKS);
  if (links.length !== announced) row.fail(`the chain announces ${announced} actors, but ${links.length} follow`);
  links.forEach(({ role, row }, place) => {
    const starts = role === "Producer" || role === "Builder", isLast = place === links.length - 1;
    if (starts !== (place === 0)) {
      row.fail(starts ? `a ${role} can only start a chain` : "a chain starts with a Producer or a Builder");
    }
    if (isLast && role === "Filter") row.fail("a chain ends with a Consumer or a Dispatcher");
    if (!isLast && role === "Dispatcher") row.fail("a Dispatcher can only end a chain");
  });
}

function folderNamed(written: string): string {
  const folder = written.replace(/(?<=[^/])\/+$/, ""), crystal = crystalId(folder);
  return crystal === undefined ? folder : crystalName(crystal);
}

function unrolled({ fields: [, symbol, ...values] }: Row, body: Chain[]): Chain[] {
  const filledIn = (folder: string, value: string): string =>
    folder.toLowerCase() === symbol.toLowerCase() ? value : folder.split(symbol).join(value);
  return values.flatMap((value) =>
    body.map((chain) => ({ ...chain, folder: folderNamed(filledIn(chain.folder, value)), looped: true }))
  );
}

export function parseChains(text: string, path: string): Chain[] {
  const chains: Chain[] = [];
  let loop: { row: Row; start: number } | undefined, open: Chain | undefined;
  for (const row of rowsOf(text, path)) {
    const word = row.word(0), role = ROLES.find((name) => name.toLowerCase() === word);
    if (role) {
      // A Builder may give the size of its buffer.
      if (role === "Builder" && row.fields.length === 3) row.number(2, "the buffer's size");
      else row.expect(2, `${role} and a class`);
      (open ?? row.fail(`${role} is outside any Chain`)).links.push({ role, name: row.fields[1], row });
      continue;
    }
    open = undefined;
    if (word === "chain") {
      const [, , folder] = row.expect(3, "Chain, the number of actors, a folder").fields;
      chains.push(open = { folder: folderNamed(folder), row, looped: false, links: [] });
    } else if (word === "loop") {
      if (loop) row.fail(`the LOOP of line ${loop.row.line} has no ENDLOOP before this one`);
      if (row.fields.length < 3) row.fail("LOOP takes a symbol and its values");
      loop = { row, start: chains.length };
    } else if (word === "endloop") {
      if (!loop) return row.fail("there is no LOOP to end");
      const body = chains.splice(loop.start), count = body.length * (loop.row.fields.length - 2);
      if (chains.length + count > MOST_CHAINS) loop.row.fail(`this makes more than the limit of ${MOST_CHAINS} chains`);
      chains.push(...unrolled(loop.row, body));
      loop = undefined;
    } else row.fail(`unknown keyword "${row.fields[0]}". ${suggest(word, ["LOOP", "ENDLOOP", "Chain", ...ROLES])}`);
    if (chains.length > MOST_CHAINS) row.fail(`there are more than the limit of ${MOST_CHAINS} chains`);
  }
  loop?.row.fail("this LOOP has no ENDLOOP");
  if (chains.length === 0) throw new InputError(`${path} has no Chain`);
  chains.forEach(checkLinks);
  return chains;
}

/** For each chain that starts with a Builder, those that feed it, in the order of its queues. */
export function queuesOf(chains: Chain[]): Map<Chain, Chain[]> {
  const builders = chains.filter(({ links }) => links[0].role === "Builder");
  const queues = new Map(builders.map((builder): [Chain, Chain[]] => [builder, []]));
  const places = new Map(chains.map((chain, place) => [chain, place]));
  for (const chain of chains) {
    const { role, name, row } = chain.links.at(-1)!;
    if (role !== "Dispatcher") continue;
    const named = builders.filter(({ links }) => links[0].name.toLowerCase() === name.toLowerCase());
    const builder = named.find((other) => places.get(other)! > places.get(chain)!) ?? named.at(-1) ??
      row.fail(`no chain starts with "Builder ${name}"`);
    queues.get(builder)!.push(chain);
  }
  for (const [{ links: [{ name, row }] }, inputs] of queues) {
    if (inputs.length === 0) row.fail(`no chain feeds it with "Dispatcher ${name}"`);
  }
  return queues;
}
