// A plugin's kernels. Whoever loads the plugin compiles them and hands them over first.
import { InputError } from "../adf/error.ts";
import { suggest } from "./setting.ts";

const kernels = new Map<string, WebAssembly.Module>();

export const provideKernel = (name: string, module: WebAssembly.Module): void => void kernels.set(name, module);

/** The kernel that the plugin's package.json lists under this name in `agaflow.kernels`. */
export function kernel(name: string): WebAssembly.Module {
  const module = kernels.get(name);
  if (module) return module;
  throw new InputError(`package.json lists no kernel "${name}". ${suggest(name, kernels.keys())}`);
}
