// The types of the numbers that lie in frames.

type Codec = [
  bytes: number,
  read: (data: DataView, at: number) => number,
  write: (data: DataView, at: number, value: number) => void,
];

export const CODECS = {
  u8: [1, (data, at) => data.getUint8(at), (data, at, value) => data.setUint8(at, value)],
  i8: [1, (data, at) => data.getInt8(at), (data, at, value) => data.setInt8(at, value)],
  u16: [2, (data, at) => data.getUint16(at, true), (data, at, value) => data.setUint16(at, value, true)],
  i16: [2, (data, at) => data.getInt16(at, true), (data, at, value) => data.setInt16(at, value, true)],
  u32: [4, (data, at) => data.getUint32(at, true), (data, at, value) => data.setUint32(at, value, true)],
  i32: [4, (data, at) => data.getInt32(at, true), (data, at, value) => data.setInt32(at, value, true)],
  f32: [4, (data, at) => data.getFloat32(at, true), (data, at, value) => data.setFloat32(at, value, true)],
  f64: [8, (data, at) => data.getFloat64(at, true), (data, at, value) => data.setFloat64(at, value, true)],
} satisfies Record<string, Codec>;

export type FieldType = keyof typeof CODECS;
export const FIELD_TYPES = Object.keys(CODECS) as FieldType[];
