// For runtime/storage/nominal_basis.ts. A shape's name stands for the path of its fields.
import { download, onceEach } from "../download.ts";

const fields = new Map<string, Uint8Array>();

export const nominalFields = onceEach(async (shape) => {
  fields.set(shape, await download(`/fields/${shape}.bin`));
  return shape;
});

export const readFields = (shape: string, into: Uint8Array): void => into.set(fields.get(shape)!);
