// The AGATA Data Format. Nothing here does I/O, so it runs in a browser too.
export * from "./account.ts";
export * from "./batch.ts";
export * from "./catalogue.ts";
export * from "./crystal_event.ts";
export * from "./error.ts";
export * from "./events.ts";
export * from "./frame.ts";
export * from "./frame_type.ts";
export * from "./gammas.ts";
export * from "./heap.ts";
export * from "./ids.ts";
export * as layout from "./layout.ts";
export * from "./output.ts";
export * from "./psa.ts";
export * from "./recoil.ts";
export * from "./traces.ts";
export * from "./trigger.ts";
export * from "./writer.ts";
