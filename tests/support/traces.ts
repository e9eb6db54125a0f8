// Frames of traces, written byte by byte.
import { frame, range } from "./frames.ts";

export const CRYSTAL = 0xfa010101, CCRYSTAL = 0xfa010111;

/** `traces` holds the samples of 38 channels. `headByte` fills all fields but the channels' indices and counts. */
export function tracesFrame({ id = CRYSTAL, timestamp = 0, traces, headByte = (_at) => 0 }) {
  const samples = traces[0].length, payload = Buffer.alloc(468 + 76 * samples).map((_, at) => headByte(at));
  let at = 4;
  traces.forEach((trace, channel) => {
    payload.writeUInt16LE(channel % 36, at + 2);
    at = payload.writeUInt32LE(samples, at + (channel < 36 ? 8 : 12));
    for (const sample of trace) at = payload.writeInt16LE(sample, at);
  });
  return frame(id, timestamp, payload, headByte(0) * 0x01010101);
}

/** The noise depends on the timestamp alone. */
export function noisyTraces(timestamp, samples = 100) {
  let state = timestamp + 1;
  const noise = () => (state = Math.imul(state, 1664525) + 1013904223) >>> 28;
  return tracesFrame({
    timestamp,
    traces: range(38).map((channel) => range(samples).map(() => 50 * channel + noise())),
  });
}
