// What a tcp-writer with `confirm` and a tcp-reader tell each other. Each note is an ADF key with no payload.
import { Frame, layout, viewOf } from "../../adf/mod.ts";

/** The writer opens each connection with `hello`, and closes its stream with `end` or `cut`. The reader sends `have`. */
export const Note = { hello: 0xfa7a0210, end: 0xfa7a0211, cut: 0xfa7a0212, have: 0xfa7a0213 } as const;

export const NOTE_BYTES = layout.KEY_BYTES;

export const isNote = (id: number): boolean => id >= Note.hello && id <= Note.have;

export class NoteView extends Frame {
  get stream(): number {
    return this.eventNumber;
  }

  /** In bytes from the stream's start. `end` and `cut` count as one byte, so that they can be confirmed. */
  get position(): number {
    return this.timestamp;
  }
}

export function note(id: number, stream: number, position: number): Uint8Array {
  const bytes = new Uint8Array(NOTE_BYTES), key = new Frame().moveTo(viewOf(bytes), 0);
  key.setU32(layout.KEY_LENGTH, NOTE_BYTES), key.setU32(layout.KEY_ID, id);
  key.eventNumber = stream, key.timestamp = position;
  return bytes;
}
