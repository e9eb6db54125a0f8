import { InputError } from "../adf/error.ts";
import { noteSetting, sha256 } from "./fingerprints.ts";

/** Undefined if there is no such file. */
export function readTextIfPresent(path: string): string | undefined {
  try {
    const bytes = Deno.readFileSync(path);
    noteSetting(path, bytes.length, sha256(bytes));
    return new TextDecoder().decode(bytes);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    const cause = error instanceof Deno.errors.NotADirectory
      ? "what should be its folder is a file"
      : (error as Error).message;
    throw new InputError(`${path} cannot be read: ${cause}`);
  }
}

export const formatJson = (value: unknown): string => `${JSON.stringify(value, undefined, 2)}\n`;
