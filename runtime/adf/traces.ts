// data:crystal and data:ccrystal: the traces of one crystal, raw and calibrated.
import { CrystalEvent } from "./crystal_event.ts";
import { Part } from "./frame.ts";
import { defineFrameType, type FrameType, type Quantity, stored } from "./frame_type.ts";
import * as layout from "./layout.ts";

const { CHANNELS_START, CORE_HEAD_BYTES, CORES, SEGMENT_HEAD_BYTES, SEGMENTS } = layout;
// Taken through `layout`, these keep V8 from inlining a read in `check`.
const { CORE_SAMPLE_COUNT, SEGMENT_SAMPLE_COUNT } = layout;
const SAMPLE_BYTES = 2;
const CHANNELS = SEGMENTS + CORES;

/** Where a channel starts in its frame. Channels 0-35 are the segments, 36 and 37 the cores. */
export function channelStart(channel: number, samples: number): number {
  const cores = Math.max(0, channel - SEGMENTS);
  return CHANNELS_START + channel * (SEGMENT_HEAD_BYTES + SAMPLE_BYTES * samples) +
    cores * (CORE_HEAD_BYTES - SEGMENT_HEAD_BYTES);
}

export const tracesLength = (samples: number): number => channelStart(CHANNELS, samples);

export class Segment extends Part {
  protected headBytes = SEGMENT_HEAD_BYTES;

  get status(): number {
    return this.frame.u16(this.start + layout.CHANNEL_STATUS);
  }
  set status(value: number) {
    this.frame.setU16(this.start + layout.CHANNEL_STATUS, value);
  }

  /** ADC units in data:crystal, keV in data:ccrystal; so are the samples. */
  get energy(): number {
    return this.frame.f32(this.start + layout.CHANNEL_ENERGY);
  }
  set energy(value: number) {
    this.frame.setF32(this.start + layout.CHANNEL_ENERGY, value);
  }

  sample(index: number): number {
    return this.frame.i16(this.start + this.headBytes + SAMPLE_BYTES * index);
  }
  setSample(index: number, value: number): void {
    this.frame.setU16(this.start + this.headBytes + SAMPLE_BYTES * index, value);
  }
}

export class Core extends Segment {
  protected override headBytes = CORE_HEAD_BYTES;

  /** The start of the signal, in samples. */
  get time(): number {
    return this.frame.f32(this.start + layout.CORE_TIME);
  }
  set time(value: number) {
    this.frame.setF32(this.start + layout.CORE_TIME, value);
  }
}

export class TracesView extends CrystalEvent {
  #segment = new Segment(this);
  #core = new Core(this);

  get sampleCount(): number {
    return this.u32(CHANNELS_START + SEGMENT_SAMPLE_COUNT);
  }

  get coreEnergy(): number {
    return this.core(0).energy;
  }

  segment(index: number): Segment {
    return this.#segment.startAt(channelStart(index, this.sampleCount));
  }

  /** Core 0 has the high gain. */
  core(index: number): Core {
    return this.#core.startAt(channelStart(SEGMENTS + index, this.sampleCount));
  }

  /** The segments, and then the cores. */
  channel(index: number): Segment {
    return index < SEGMENTS ? this.segment(index) : this.core(index - SEGMENTS);
  }
}

const sampleCountOffset = (channel: number): number => channel < SEGMENTS ? SEGMENT_SAMPLE_COUNT : CORE_SAMPLE_COUNT;
const indexOf = (channel: number): number => channel < SEGMENTS ? channel : channel - SEGMENTS;
const channelName = (channel: number): string => `${channel < SEGMENTS ? "segment" : "core"} ${indexOf(channel)}`;

function initialise(frame: TracesView, samples: number): void {
  for (let channel = 0; channel < CHANNELS; channel++) {
    const start = channelStart(channel, samples);
    frame.setU16(start + layout.CHANNEL_INDEX, indexOf(channel));
    frame.setU32(start + sampleCountOffset(channel), samples);
  }
}

const RECONSTRUCTED = "the layout is reconstructed, and this file's may differ";

function check(frame: TracesView): string | undefined {
  const { data, offset, length } = frame;
  if (length < tracesLength(0)) return `its ${length} bytes cannot hold ${CHANNELS} channels (${RECONSTRUCTED})`;
  const samples = frame.sampleCount;
  if (length !== tracesLength(samples)) {
    return `it has ${length} bytes, but traces of ${samples} samples need ${tracesLength(samples)} (${RECONSTRUCTED})`;
  }
  for (let channel = 0; channel < CHANNELS; channel++) {
    const at = offset + channelStart(channel, samples);
    const index = data.getUint16(at + layout.CHANNEL_INDEX, true);
    const count = data.getUint32(at + sampleCountOffset(channel), true);
    if (index !== indexOf(channel) || count !== samples) {
      return `${channelName(channel)} has index ${index} and ${count} samples, not ${samples} (${RECONSTRUCTED})`;
    }
    const energy = data.getFloat32(at + layout.CHANNEL_ENERGY, true);
    if (!Number.isFinite(energy)) return `the energy of ${channelName(channel)} is ${energy}`;
  }
  const time = frame.core(0).time;
  return Number.isFinite(time) ? undefined : `the core's time is ${time}`;
}

function describe(frame: TracesView): object {
  const common = (channel: Segment): object => ({
    status: channel.status,
    energy: channel.energy,
    samples: Array.from({ length: frame.sampleCount }, (_, index) => channel.sample(index)),
  });
  return {
    crystal: frame.crystal,
    crystalStatus: frame.crystalStatus,
    segments: Array.from({ length: SEGMENTS }, (_, index) => common(frame.segment(index))),
    cores: Array.from(
      { length: CORES },
      (_, index) => ({ time: frame.core(index).time, ...common(frame.core(index)) }),
    ),
  };
}

function quantities(energy: string, unit: string): Record<string, Quantity<TracesView>> {
  const count = (): number => SEGMENTS;
  return {
    "crystal.id": stored("u16", layout.FRAME_CRYSTAL),
    [`core.${energy}`]: { unit, value: (frame) => frame.coreEnergy },
    "core.time": { unit: "ns", value: (frame) => frame.core(0).time * layout.SAMPLE_NS },
    "segment.id": { type: "u8", count, value: (_, index) => index },
    [`segment.${energy}`]: { unit, count, value: (frame, index) => frame.segment(index).energy },
  };
}

const shared = { version: "65000.0", View: TracesView, length: tracesLength, initialise, check, describe };

/** Raw traces. Its size is the number of samples. */
export const crystal: FrameType<TracesView> = defineFrameType({
  ...shared,
  name: "data:crystal",
  id: layout.CRYSTAL_ID,
  quantities: quantities("amplitude", "ADC"),
});

/** Calibrated traces. Its size is the number of samples. */
export const ccrystal: FrameType<TracesView> = defineFrameType({
  ...shared,
  name: "data:ccrystal",
  id: layout.CCRYSTAL_ID,
  quantities: quantities("energy", "keV"),
});
