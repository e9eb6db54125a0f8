// The collaboration's calibration files, read from and written to text. `path` arguments are for messages.
export * from "./crosstalk.ts";
export * from "./drift.ts";
export * from "./folder.ts";
export * from "./keywords.ts";
export * from "./names.ts";
export * from "./tables.ts";
