// The worker in which a plugin runs. To the plugin, this module is "agaflow".
import { expose } from "comlink";
import type { Account } from "../../adf/mod.ts";
import { provideKernel } from "../../sdk/kernel.ts";
import type { SpectrumData } from "../../sdk/spectrum.ts";
import type { Trial } from "../../sdk/testing.ts";
import { measure } from "../measure.ts";

export * from "../../sdk/mod.ts";

export interface GuestResult {
  output: Uint8Array;
  rate: number;
  account: Account;
  warnings: string[];
  spectra: [string, SpectrumData][];
}

async function run(kernels: [string, Uint8Array<ArrayBuffer>][], trial: Trial): Promise<GuestResult> {
  for (const [name, wasm] of kernels) provideKernel(name, await WebAssembly.compile(wasm));
  const { default: actor } = await import(new URL("plugin.js", import.meta.url).href);
  const result = await measure(actor, trial);
  return { ...result, spectra: Object.entries(result.spectra).map(([name, spectrum]) => [name, spectrum.toJSON()]) };
}

const guest = { run };
export type Guest = typeof guest;
expose(guest);
