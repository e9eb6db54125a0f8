// For runtime/storage/kernels.ts.
import type { Kernel, KernelSource } from "../../storage/kernels.ts";
import { download, onceEach } from "../download.ts";

/** Of kernels/psa/assembly/index.ts, /kernels/psa.wasm. */
export const kernelPath = ({ entry }: KernelSource): string => `/kernels/${entry.pathname.split("/").at(-3)}.wasm`;

const compiled = onceEach(async (path) => ({ module: await WebAssembly.compile(await download(path)) }));

export const loadKernel = (source: KernelSource): Promise<Pick<Kernel, "module">> => compiled(kernelPath(source));
