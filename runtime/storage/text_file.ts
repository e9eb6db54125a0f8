import { InputError } from "../adf/error.ts";

/** Undefined if there is no such file. */
export function readTextIfPresent(path: string): string | undefined {
  try {
    return Deno.readTextFileSync(path);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    const cause = error instanceof Deno.errors.NotADirectory
      ? "what should be its folder is a file"
      : (error as Error).message;
    throw new InputError(`${path} cannot be read: ${cause}`);
  }
}
