// A worker that compiles one kernel. The compiler holds 180 MB, which ending the worker gives back.
import { resolve } from "node:path";

export interface CompileJob {
  entry: string;
  flags: string[];
  /** By path. The compiler sees nothing else: an asconfig.json in the working folder could make it run any code. */
  sources: Map<string, string>;
}

/** The module, or the compiler's complaints. */
export type CompileResult = Uint8Array | string;

const scope = self as unknown as {
  postMessage(result: CompileResult): void;
  onmessage(event: MessageEvent<CompileJob>): void;
};

scope.onmessage = async ({ data: { entry, flags, sources } }) => {
  // Imported here, since a message that came while it loads would find no listener.
  const asc = await import("assemblyscript/asc");
  let binary = new Uint8Array();
  const { error, stderr } = await asc.main([entry, "--outFile", "kernel.wasm", ...flags], {
    readFile: (name, folder) => sources.get(resolve(folder, name)) ?? null,
    listFiles: () => null,
    writeFile: (_name, contents) => void (binary = new Uint8Array(contents as Uint8Array)),
  });
  scope.postMessage(error ? stderr.toString() : binary);
};
