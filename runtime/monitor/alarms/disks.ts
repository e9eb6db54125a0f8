// Watches the room on the disks that a run writes to.
import fs from "node:fs/promises";
import type { Finding } from "./alarms.ts";

const LEAST_BYTES = 500e6;
const WARNING_SECONDS = 1800;
/** The rate is the lower of two such spans, so that one large file does not count. */
const SPAN_SECONDS = 30;

export class Disk {
  #history: { seconds: number; free: number }[] = [];

  constructor(readonly folder: string) {}

  get freeBytes(): number | undefined {
    return this.#history.at(-1)?.free;
  }

  note(seconds: number, free: number): void {
    const history = this.#history;
    history.push({ seconds, free });
    while (history.length > 1 && seconds - history[1].seconds >= 2 * SPAN_SECONDS) history.shift();
  }

  /** A replay that has `secondsLeft` needs no more room than that. */
  findings(secondsLeft = Infinity): Finding[] {
    const history = this.#history, [first] = history, middle = history[history.length >> 1], last = history.at(-1);
    if (!last) return [];
    const rate = last.seconds - first.seconds < 2 * SPAN_SECONDS ? 0 : Math.min(
      (first.free - middle.free) / (middle.seconds - first.seconds),
      (middle.free - last.free) / (last.seconds - middle.seconds),
    );
    const lasts = rate > 0 ? last.free / rate : Infinity, runsOut = lasts < Math.min(WARNING_SECONDS, secondsLeft);
    if (!runsOut && last.free >= LEAST_BYTES) return [];
    const text = `${(last.free / 1e9).toFixed(1)} GB are left${
      runsOut ? `, enough for ${Math.ceil(lasts / 60)} min` : ""
    }`;
    return [{ kind: "low_disk", subject: this.folder, text }];
  }
}

export class Disks {
  #byDevice = new Map<number, Disk>();
  #unseen: Set<string>;
  #measuring = false;

  constructor(folders: string[]) {
    this.#unseen = new Set(folders);
  }

  get all(): Disk[] {
    return [...this.#byDevice.values()];
  }

  /** Nobody waits for this, since a network disk may hang. A folder may not have been made yet. */
  async measure(): Promise<void> {
    if (this.#measuring) return;
    this.#measuring = true;
    for (const folder of this.#unseen) {
      const device = (await fs.stat(folder).catch(() => undefined))?.dev;
      if (device === undefined) continue;
      this.#unseen.delete(folder);
      if (!this.#byDevice.has(device)) this.#byDevice.set(device, new Disk(folder));
    }
    for (const disk of this.all) {
      const room = await fs.statfs(disk.folder).catch(() => undefined);
      if (room?.blocks) disk.note(performance.now() / 1000, room.bavail * room.bsize);
    }
    this.#measuring = false;
  }
}
