/** A fault in what the user gave us. It is shown as its message alone, with no stack trace. */
export class InputError extends Error {
  override name = "InputError";
}

/** A fault in the frame that starts `offset` bytes into the batch at hand. The engine adds its file and position. */
export class FrameError extends InputError {
  constructor(message: string, readonly offset: number) {
    super(message);
  }
}
