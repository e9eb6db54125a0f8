// One write may take only part of what it is given.

export async function writeAll(to: Pick<Deno.Conn, "write">, bytes: Uint8Array): Promise<void> {
  for (let done = 0; done < bytes.length;) done += await to.write(bytes.subarray(done));
}

export function writeAllSync(to: Pick<Deno.FsFile, "writeSync">, content: Uint8Array | string): void {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  for (let done = 0; done < bytes.length;) done += to.writeSync(bytes.subarray(done));
}
