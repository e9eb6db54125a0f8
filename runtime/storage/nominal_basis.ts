// The fields and bases of the three crystal shapes under nominal conditions, computed on first use and cached.
import { NOMINAL_IMPURITY, NOMINAL_OPERATION } from "../../kernels/basis/crystal.ts";
import { writeBasis } from "../../kernels/basis/file.ts";
import { FIELD_KERNEL, SIGNAL_KERNEL } from "../../kernels/basis/mod.ts";
import { type Shape, SHAPES } from "../../kernels/geometry/shapes.ts";
import { type Effort, solveBasis, solveFields, splitEffort } from "./basis_solver.ts";
import { cachedFile, digest } from "./cache.ts";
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

function shapeNamed(name: string): Shape {
  const shape = SHAPES.find((shape) => shape.name === name);
  if (!shape) throw new RangeError(`There is no crystal shape "${name}".`);
  return shape;
}

/** The path of the fields of shape A, B or C. `progress` is called, with 0 to 1, only if they must be computed. */
export function nominalFields(shape: string, progress?: Effort["progress"]): Promise<string> {
  const make = async (): Promise<Uint8Array> =>
    new Uint8Array(await solveFields(shapeNamed(shape), NOMINAL_IMPURITY, { progress }));
  return once(`fields ${shape}`, async () => cachedFile(`fields-${shape}-${await keyOf(FIELD_KERNEL)}.bin`, make));
}

/** Each basis uses all cores and much memory, so a thread makes one at a time. */
let making: Promise<unknown> = Promise.resolve();

/** The path of the basis (.npz) of shape A, B or C. `progress` is called, with 0 to 1, only if it must be computed. */
export function nominalBasis(shape: string, progress?: Effort["progress"]): Promise<string> {
  const [forFields, forSignals] = splitEffort({ progress });
  const make = async (): Promise<Uint8Array> => {
    const stored = await Deno.readFile(await nominalFields(shape, forFields.progress));
    const fields = new SharedArrayBuffer(stored.length);
    new Uint8Array(fields).set(stored);
    return writeBasis(await solveBasis(shapeNamed(shape), fields, NOMINAL_OPERATION, forSignals));
  };
  const find = async (): Promise<string> =>
    cachedFile(`basis-${shape}-${await keyOf(FIELD_KERNEL, SIGNAL_KERNEL)}.npz`, make);
  return once(`basis ${shape}`, () => making = making.then(find, find));
}
