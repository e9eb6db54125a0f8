// The fields and bases of the three crystal shapes under nominal conditions, computed on first use and cached.
import { NOMINAL_IMPURITY, NOMINAL_OPERATION } from "../../kernels/basis/crystal.ts";
import { FIELDS_BYTES } from "../../kernels/basis/layout.ts";
import { FIELD_KERNEL, SIGNAL_KERNEL } from "../../kernels/basis/mod.ts";
import { shapeNamed } from "../../kernels/geometry/shapes.ts";
import { InputError } from "../adf/error.ts";
import { type Effort, packBasis, solveBasis, solveFields, splitEffort } from "./basis_solver.ts";
import { cachedFile, digest, lockInCache } from "./cache.ts";
import { type KernelSource, loadKernel } from "./kernels.ts";

/** Beside the kernels, these decide the results. */
const SOURCES = [
  "basis/crystal",
  "basis/mesh",
  "basis/mod",
  "basis/velocity",
  "geometry/dimensions",
  "geometry/shapes",
];

const entries = new Map<string, Promise<string>>();

/** However many actors of a thread ask for an entry, only one of them waits for its lock. */
function once(name: string, make: () => Promise<string>): Promise<string> {
  if (!entries.has(name)) entries.set(name, make());
  return entries.get(name)!;
}

async function keyOf(...kernels: KernelSource[]): Promise<string> {
  const texts = SOURCES.map((source) => Deno.readTextFileSync(new URL(`../../kernels/${source}.ts`, import.meta.url)));
  return digest(...texts, ...(await Promise.all(kernels.map(loadKernel))).map((kernel) => kernel.digest));
}

/** A step takes all cores and half a gigabyte, so the threads and processes that share a cache take turns. */
async function inTurn<Result>(step: () => Promise<Result>): Promise<Result> {
  using _turn = await lockInCache("basis-solver");
  return await step();
}

/** The path of the fields of shape A, B or C. `progress` is called, with 0 to 1, only if they must be computed. */
export function nominalFields(shape: string, progress?: Effort["progress"]): Promise<string> {
  const make = async (): Promise<Uint8Array> =>
    new Uint8Array(await inTurn(() => solveFields(shapeNamed(shape)!, NOMINAL_IMPURITY, { progress })));
  return once(`fields ${shape}`, async () => cachedFile(`fields-${shape}-${await keyOf(FIELD_KERNEL)}.bin`, make));
}

/** Reads what `nominalFields` made straight into the memory that will use it. */
export function readFields(path: string, into: Uint8Array): void {
  using file = Deno.openSync(path);
  if (file.statSync().size !== into.length) throw new InputError(`${path}, in the cache, is damaged; delete it`);
  for (let done = 0; done < into.length;) done += file.readSync(into.subarray(done)) ?? Infinity;
}

/** The path of the basis (.npz) of shape A, B or C. `progress` is called, with 0 to 1, only if it must be computed. */
export function nominalBasis(shape: string, progress?: Effort["progress"]): Promise<string> {
  const [forFields, forSignals] = splitEffort({ progress });
  const make = async (): Promise<Uint8Array> => {
    const path = await nominalFields(shape, forFields.progress);
    return await inTurn(async () => {
      const fields = new SharedArrayBuffer(FIELDS_BYTES);
      readFields(path, new Uint8Array(fields));
      return packBasis(await solveBasis(shapeNamed(shape)!, fields, NOMINAL_OPERATION, forSignals));
    });
  };
  const name = async (): Promise<string> => `basis-${shape}-${await keyOf(FIELD_KERNEL, SIGNAL_KERNEL)}.npz`;
  return once(`basis ${shape}`, async () => cachedFile(await name(), make));
}
