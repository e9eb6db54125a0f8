const MOST_CHARACTERS = 1000;

/** A plugin's text, made short and unable to steer a terminal or to pass for another line. */
export const printable = (text: string): string =>
  text.slice(0, MOST_CHARACTERS).replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ");
