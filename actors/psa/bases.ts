// Finds each crystal's basis, prepares it, and keeps it for all the actors of this thread.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { crystalName, crystalShape, InputError, layout } from "agaflow";
import { Analyser, PREPARED_BYTES, PSA_KERNEL } from "../../kernels/psa/mod.ts";
import { cachedFile, digest, fileDigest } from "../../runtime/storage/cache.ts";
import { loadKernel } from "../../runtime/storage/kernels.ts";

export const NOMINAL = "nominal";

/** From the folder kernels/psa/prepare. */
const PREPARATION_ALSO_USES = ["../layout.ts", "../noise.ts", "../assembly/products.ts", "../../common/random.ts"];

/** A basis file, and what the progress display calls it. */
interface BasisFile {
  path: string;
  title: string;
}

type Report = (activity: string, fraction?: number) => void;

const remembered = new Map<string, Promise<unknown>>();

/** A failure is not remembered: the file may be mended. */
function once<Result>(key: string, make: () => Promise<Result>): Promise<Result> {
  if (!remembered.has(key)) {
    remembered.set(key, make().catch((error) => (remembered.delete(key), Promise.reject(error))));
  }
  return remembered.get(key) as Promise<Result>;
}

export const sharedAnalyser = (): Promise<Analyser> =>
  once("analyser", async () => new Analyser((await loadKernel(PSA_KERNEL)).module));

const byName = (path: string): BasisFile => ({ path, title: basename(path) });

export const isOneFile = (source: string): boolean => source !== NOMINAL && !Deno.statSync(source).isDirectory;

/** The file of one crystal's basis. `source` is the actor's option. */
export async function basisFile(source: string, crystal: number, report: Report): Promise<BasisFile> {
  if (isOneFile(source)) return byName(source);
  if (crystal >= layout.CRYSTALS) {
    throw new InputError(`crystal id ${crystal} is not one of 0 to 179, so it has no basis`);
  }
  const shape = crystalShape(crystal);
  if (source === NOMINAL) {
    const { nominalBasis } = await import("../../runtime/storage/nominal_basis.ts");
    const title = `the basis of shape ${shape}`;
    return { path: await nominalBasis(shape, (fraction) => report(`computing ${title}`, fraction)), title };
  }
  const names = [crystalName(crystal), shape].map((name) => `${name}.npz`);
  const files = basisFiles(source);
  const found = names.flatMap((name) => files.filter((file) => basename(file).toUpperCase() === name.toUpperCase()))[0];
  if (!found) {
    throw new InputError(`${source} has no basis for crystal ${crystalName(crystal)}: no ${names.join(" or ")}`);
  }
  return byName(found);
}

/** The files that `source` can stand for. */
export function basisFiles(source: string): string[] {
  if (source === NOMINAL) return ["A", "B", "C"];
  if (isOneFile(source)) return [source];
  return readdirSync(source).sort().filter((name) => /^(\d\d)?[ABC]\.npz$/i.test(name)).map((name) =>
    join(source, name)
  );
}

/** Changes whenever what a preparation would give does. */
function preparationDigest(): Promise<string> {
  return once("preparation", async () => {
    const folder = new URL("../../kernels/psa/prepare/", import.meta.url);
    const files = [...readdirSync(folder).sort(), ...PREPARATION_ALSO_USES];
    return digest(...await Promise.all(files.map((file) => Deno.readFile(new URL(file, folder)))));
  });
}

/** The cache entry that holds a basis, prepared for method subspace. */
async function preparedFile({ path, title }: BasisFile, report: Report): Promise<string> {
  const name = `psa-${digest(await fileDigest(path), await preparationDigest())}.bin`;
  const prepare = async (): Promise<Uint8Array> => {
    const progress = (fraction: number): void => report(`preparing ${title} for PSA`, fraction);
    progress(0);
    const { prepareSubspace } = await import("../../kernels/psa/prepare/subspace.ts");
    const { segmentsOf } = await import("./segments.ts");
    return prepareSubspace(segmentsOf(path), (await loadKernel(PSA_KERNEL)).module, progress);
  };
  return await once(name, () => cachedFile(name, prepare));
}

/** Puts a basis in the shared analyser, for method subspace, and returns its address there. */
export async function loadSubspace(basis: BasisFile, report: Report): Promise<number> {
  const file = await preparedFile(basis, report), analyser = await sharedAnalyser();
  return await once(file, () => {
    const bytes = Deno.readFileSync(file);
    if (bytes.length !== PREPARED_BYTES) throw new InputError(`${file}, in the cache, is damaged; delete it`);
    const room = analyser.reserve(bytes.length);
    room.set(bytes);
    // Freed now: many crystals load their bases at once, sooner than the garbage collector runs.
    bytes.buffer.transfer(0);
    return Promise.resolve(room.byteOffset);
  });
}

/** Likewise, for the classic searches. */
export async function loadGrid({ path, title }: BasisFile, report: Report): Promise<number> {
  return await once(`grid ${await fileDigest(path)}`, async () => {
    report(`reading ${title}`);
    const { prepareGrid } = await import("../../kernels/psa/prepare/grid.ts"), analyser = await sharedAnalyser();
    const { segmentsOf } = await import("./segments.ts");
    return prepareGrid(segmentsOf(path), (bytes) => analyser.reserve(bytes));
  });
}
