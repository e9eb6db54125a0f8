// For actors/psa/bases.ts. There are only the nominal bases, which the server has prepared for method subspace.
import { Analyser, PSA_KERNEL } from "../../../kernels/psa/mod.ts";
import { crystalShape } from "../../adf/mod.ts";
import { download, onceEach } from "../download.ts";
import { loadKernel } from "./kernels.ts";

export const NOMINAL = "nominal";

const analyser = onceEach(async () => new Analyser((await loadKernel(PSA_KERNEL)).module));

export const sharedAnalyser = (): Promise<Analyser> => analyser("");
export const isOneFile = (): boolean => false;
export const basisFiles = (): string[] => [];
export const basisFile = (_source: string, crystal: number): string => crystalShape(crystal);

export const loadSubspace = onceEach(async (shape) => {
  const bytes = await download(`/bases/${shape}.bin`), room = (await sharedAnalyser()).reserve(bytes.length);
  room.set(bytes);
  return room.byteOffset;
});

export const loadGrid = (): Promise<never> => Promise.reject(new Error("the lab has only method subspace"));
