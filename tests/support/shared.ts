// Other people's files live beside the checkout. Tests that need them are skipped where they are absent.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const sharedPath = (path: string): string => fileURLToPath(new URL(`../../../shared/${path}`, import.meta.url));
export const lacksShared = !existsSync(sharedPath("data"));
