// Frames written and read byte by byte, so that tests do not depend on the product's own codecs.
export const PSA = 0xfa010102, EVENT_PSA = 0xca010102, EVENT = 0xca000100, RANC0 = 0xfa0201a0, CONF = 0xfa000200;

export const concat = (parts) => new Uint8Array(Buffer.concat(parts));

export function frame(id, timestamp, payload = new Uint8Array(), eventNumber = 0) {
  const key = Buffer.alloc(20);
  key.writeUInt32LE(20 + payload.length, 0);
  key.writeUInt32LE(id, 4);
  key.writeUInt32LE(eventNumber, 8);
  key.writeBigUInt64LE(BigInt(timestamp), 12);
  return concat([key, payload]);
}

/** Hits are [segment, x, y, z, energy]. */
export function psaFrame(timestamp, crystal = 0, hits = [[0, 10, 0, 5, 100]], eventNumber = 0) {
  const payload = Buffer.alloc(24 + 42 * hits.length);
  payload.writeUInt16LE(crystal, 0);
  payload.writeFloatLE(hits.reduce((sum, hit) => sum + hit[4], 0), 4);
  payload.writeUInt16LE(hits.length, 22);
  hits.forEach(([segment, ...values], hit) => {
    payload.writeInt16LE(segment, 24 + 42 * hit + 2);
    payload.writeInt16LE(crystal, 24 + 42 * hit + 4);
    values.forEach((value, index) => payload.writeFloatLE(value, 24 + 42 * hit + 6 + 4 * index));
  });
  return frame(PSA, timestamp, payload, eventNumber);
}

export const composite = (id, timestamp, children) => frame(id, timestamp, concat(children));

/** The outermost frames of a stream, each with its children. */
export function parse(stream) {
  const buffer = Buffer.from(stream), frames = [];
  for (let at = 0; at < buffer.length;) {
    const length = buffer.readUInt32LE(at), id = buffer.readUInt32LE(at + 4);
    if (length < 20 || at + length > buffer.length) throw new Error(`broken frame at byte ${at}`);
    const bytes = new Uint8Array(buffer.subarray(at, at + length));
    const children = id >>> 24 === 0xca ? parse(bytes.subarray(20)) : [];
    frames.push({
      id,
      timestamp: Number(buffer.readBigUInt64LE(at + 12)),
      eventNumber: buffer.readUInt32LE(at + 8),
      bytes,
      children,
    });
    at += length;
  }
  return frames;
}

export const range = (count) => Array.from({ length: count }, (_, index) => index);
