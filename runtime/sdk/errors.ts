// How errors are told apart, and passed on.
import { InputError } from "../adf/error.ts";

/** As an expression, it can follow `??` or `:`. */
export function fail(message: string): never {
  throw new InputError(message);
}

/** Errors of the operating system, such as a full disk, carry a code; like bad input, they are not bugs. */
export const isExpected = (cause: unknown): cause is Error =>
  cause instanceof InputError || (cause instanceof Error && "code" in cause);

/** Puts `subject` before the message of an `InputError` from `work`, which may be async. */
export function concerning<Result>(subject: string, work: () => Result): Result {
  function rethrow(error: unknown): never {
    throw error instanceof InputError ? new InputError(`${subject}: ${error.message}`) : error;
  }
  try {
    const result = work();
    return result instanceof Promise ? result.catch(rethrow) as Result : result;
  } catch (error) {
    rethrow(error);
  }
}
