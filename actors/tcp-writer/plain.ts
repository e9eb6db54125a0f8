// Frames and nothing else. When a connection breaks, nobody can tell which of the last frames arrived.
import { lengthAt, viewOf } from "agaflow";
import { settlesWithin } from "../../runtime/storage/waiting.ts";
import type { Dialler, Link } from "./dialler.ts";

/** How long to wait at the end for the reader to hang up. Not every reader does. */
const LINGER_MS = 2000;

export class PlainLink implements Link {
  constructor(private readonly dialler: Dialler) {}

  async send(frames: Uint8Array): Promise<void> {
    const { dialler } = this, data = viewOf(frames);
    for (let done = 0; done < frames.length;) {
      const connection = dialler.connection ?? await dialler.dial();
      try {
        done += await connection.write(frames.subarray(done));
        dialler.works();
      } catch (error) {
        this.#broke(error);
        // The next connection starts with the first frame that has not gone out whole.
        let start = 0;
        while (start + lengthAt(data, start) <= done) start += lengthAt(data, start);
        done = start;
      }
    }
  }

  async end(): Promise<void> {
    // Even an empty stream is told to its reader.
    const connection = this.dialler.connection ?? await this.dialler.dial();
    const hungUp = connection.closeWrite().then(async () => {
      for (const ignored = new Uint8Array(1 << 16); await connection.read(ignored) !== null;);
    });
    if (await settlesWithin(LINGER_MS, hungUp)) await hungUp.catch((error) => this.#broke(error));
  }

  #broke(error: unknown): void {
    this.dialler.incidents.lose("connections, with the frames that were on their way", 1, (error as Error).message);
    this.dialler.drop();
  }
}
