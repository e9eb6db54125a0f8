// Byte layouts of ADF frames: little-endian and packed. docs/formats.md says how sure each one is.
// The AssemblyScript kernels import this file too, so it holds plain numbers and imports nothing.

export const KEY_LENGTH = 0; // u32, counts the key itself
export const KEY_ID = 4; // u32
export const KEY_EVENT_NUMBER = 8; // u32
export const KEY_TIMESTAMP = 12; // u64, in ticks
export const KEY_BYTES = 20;

export const TICK_NS = 10;
export const SAMPLE_NS = 10;
export const CRYSTALS = 180;
export const SEGMENTS = 36;
export const CORES = 2;

// Message ids that kernels meet.
export const CRYSTAL_ID = 0xfa010101;
export const CCRYSTAL_ID = 0xfa010111;
export const PSA_ID = 0xfa010102;
export const EVENT_PSA_ID = 0xca010102;
export const GAMMAS_ID = 0xfa7a0105;
export const RECOIL_ID = 0xfa7a0106;
export const TRUTH_ID = 0xfa7a0107;
export const COMPOSITE_FORM = 0xca; // the top byte of a composite frame's id

// data:crystal, data:ccrystal and data:psa all start with these two.
export const FRAME_CRYSTAL = 20; // u16
export const FRAME_CRYSTAL_STATUS = 22; // u16

// data:crystal and data:ccrystal: 36 segments, then 2 cores. Each has a head, then its i16 samples.
export const CHANNELS_START = 24;
export const CHANNEL_STATUS = 0; // u16
export const CHANNEL_INDEX = 2; // u16
export const CHANNEL_ENERGY = 4; // f32
export const SEGMENT_SAMPLE_COUNT = 8; // u32
export const SEGMENT_HEAD_BYTES = 12;
export const CORE_TIME = 8; // f32, in samples
export const CORE_SAMPLE_COUNT = 12; // u32
export const CORE_HEAD_BYTES = 16;
export const CHANNEL_DEAD = 1; // status bit in data:ccrystal: the channel's trace says nothing

// data:psa
export const PSA_CORE_ENERGY = 24; // 2 x f32, keV
export const PSA_CORE_TIME = 32; // 2 x f32, in samples
export const PSA_STATUS = 40; // u16
export const PSA_HIT_COUNT = 42; // u16
export const PSA_HEAD_BYTES = 44;
export const HIT_STATUS = 0; // u16
export const HIT_SEGMENT = 2; // i16
export const HIT_CRYSTAL = 4; // i16
export const HIT_POSITION = 6; // 3 x f32, mm in the crystal's frame
export const HIT_ENERGY = 18; // f32, keV
export const HIT_TIME = 22; // f32
export const HIT_TRAPPING = 26; // 4 x f32: core electron, core hole, segment electron, segment hole
export const HIT_BYTES = 42;

// The collaboration's status bits are unknown, so a hit's status is ours only under this PSA status.
export const PSA_STATUS_RATED = 0x7a01;
export const HIT_UNCERTAINTY = 0; // u8: expected distance from the true position, in steps; 255 is that or more
export const HIT_MISFIT = 1; // u8: chi-square per degree of freedom, in steps; 255 is that or more
export const UNCERTAINTY_STEP_MM = 0.1;
export const MISFIT_STEP = 0.1;

// data:gammas
export const GAMMAS_COUNT = 20; // u16
export const GAMMAS_VERSION = 22; // u16
export const GAMMAS_HEAD_BYTES = 24;
export const GAMMAS_CURRENT_VERSION = 1;
export const GAMMA_ENERGY = 0; // f32, keV
export const GAMMA_CORRECTED_ENERGY = 4; // f32, keV
export const GAMMA_SCORE = 8; // f32
export const GAMMA_TIME = 12; // f32, ns from the key's timestamp
export const GAMMA_FIRST_HIT = 16; // 4 x f32: x, y, z (world, mm), energy
export const GAMMA_SECOND_HIT = 32; // likewise; zeros for a single
export const GAMMA_HIT_COUNT = 48; // u16
export const GAMMA_KIND = 50; // u16
export const GAMMA_CRYSTAL = 52; // u16
export const GAMMA_SEGMENT = 54; // u16
export const GAMMA_BYTES = 56;
export const KIND_SINGLE = 1;
export const KIND_COMPTON = 2;
export const KIND_PAIR = 3;

// data:recoil
export const RECOIL_VELOCITY = 20; // 3 x f32, as a fraction of the speed of light
export const RECOIL_POSITION = 32; // 3 x f32, mm from the source's usual position
export const RECOIL_BYTES = 44;

// data:truth: the head, then the emitted gamma rays, then their deposits by owner and order.
export const TRUTH_EMITTED_COUNT = 20; // u16
export const TRUTH_DEPOSIT_COUNT = 22; // u16
export const TRUTH_TIME = 24; // f32, ns from the key's timestamp
export const TRUTH_HEAD_BYTES = 28;
export const EMITTED_DIRECTION = 0; // 3 x f32, a unit vector in the world
export const EMITTED_ENERGY = 12; // f32, keV
export const EMITTED_REST_ENERGY = 16; // f32, keV in the emitter's rest frame
export const EMITTED_BYTES = 20;
export const DEPOSIT_POSITION = 0; // 3 x f32, mm in the crystal's frame
export const DEPOSIT_ENERGY = 12; // f32, keV
export const DEPOSIT_OWNER = 16; // u16: the index of the emitted gamma ray
export const DEPOSIT_ORDER = 18; // u16: 0 for the owner's first
export const DEPOSIT_CRYSTAL = 20; // u16
export const DEPOSIT_SEGMENT = 22; // u16
export const DEPOSIT_BYTES = 24;
