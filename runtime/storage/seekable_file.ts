import type { SeekableFile } from "../../kernels/basis/npy.ts";
import { InputError } from "../adf/error.ts";

/** Fills `bytes`. `name` is for messages. */
export function readExactly(file: Deno.FsFile, offset: number, bytes: Uint8Array, name: string): void {
  file.seekSync(offset, Deno.SeekMode.Start);
  for (let done = 0; done < bytes.length;) {
    const count = file.readSync(bytes.subarray(done));
    if (count === null) throw new InputError(`${name} was cut short while it was being read`);
    done += count;
  }
}

/** `name` is for messages. */
export function openSeekable(path: string, name = path): SeekableFile & Disposable {
  const file = Deno.openSync(path), { size, isFile } = file.statSync();
  if (!isFile) throw (file.close(), new InputError(`${name} is not a file`));
  const read = (offset: number, length: number): Uint8Array => {
    const bytes = new Uint8Array(length);
    readExactly(file, offset, bytes, name);
    return bytes;
  };
  return { name, size, read, [Symbol.dispose]: () => file.close() };
}
