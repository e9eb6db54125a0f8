// The event filters of pyami, such as `(100<gamma.energy<200)&(2<event.fold<9)`. They are parsed, never run as code.
import { InputError } from "../adf/mod.ts";

const MOST_FILTER_CHARACTERS = 4000;
const MOST_DEPTH = 32;

/** It holds both its ends. */
export interface Term<Name> {
  low: number;
  name: Name;
  high: number;
}

export type Filter<Name> = Term<Name> | { operator: "&" | "|"; parts: Filter<Name>[] };

export const termsOf = <Name>(filter: Filter<Name>): Term<Name>[] =>
  "parts" in filter ? filter.parts.flatMap(termsOf) : [filter];

/** As Python writes them. */
const NUMBER = /^[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf(inity)?)$/i;
const EXCERPT = 30;

class Parser<Name> {
  #at = 0;

  constructor(private readonly text: string, private readonly resolve: (name: string) => Name) {}

  whole(): Filter<Name> {
    const filter = this.#expression(0);
    if (this.#next() !== undefined) this.#refuse(`this ")" closes nothing`);
    return filter;
  }

  /** Skips spaces. */
  #next(): string | undefined {
    while (/\s/.test(this.text[this.#at] ?? "")) this.#at++;
    return this.text[this.#at];
  }

  #refuse(fault: string, at = this.#at): never {
    const place = at < this.text.length ? JSON.stringify(this.text.slice(at, at + EXCERPT)) : "its end";
    throw new InputError(`bad filter at position ${at + 1} (${place}): ${fault}`);
  }

  #expression(depth: number): Filter<Name> {
    if (this.#next() !== "(") return this.#term();
    const parts = [this.#group(depth)], operator = this.#next();
    for (let next = operator; next !== undefined && next !== ")"; next = this.#next()) {
      if (next !== "&" && next !== "|") this.#refuse("expected & or |");
      if (next !== operator) this.#refuse("& and | are mixed: add parentheses to say which comes first");
      this.#at++;
      parts.push(this.#group(depth));
    }
    return parts.length === 1 ? parts[0] : { operator: operator as "&" | "|", parts };
  }

  #group(depth: number): Filter<Name> {
    if (this.#next() !== "(") this.#refuse(`expected "("`);
    if (depth === MOST_DEPTH) this.#refuse(`parentheses nest deeper than the limit of ${MOST_DEPTH}`);
    const opening = this.#at++, inner = this.#expression(depth + 1);
    if (this.#next() !== ")") this.#refuse(`this "(" is never closed`, opening);
    this.#at++;
    return inner;
  }

  #term(): Term<Name> {
    const start = this.#at, low = this.#number(/[<()]/);
    this.#expectLess();
    const [written, at] = this.#until(/[<()]/);
    this.#expectLess();
    const name = this.#name(written, at), high = this.#number(/[<()&|]/);
    if (![undefined, ")"].includes(this.#next())) {
      this.#refuse("a term ends here; to join terms, write (LOW<NAME<HIGH)&(LOW<NAME<HIGH)");
    }
    if (low > high) this.#refuse(`${low} is above ${high}, so nothing could pass`, start);
    return { low, name, high };
  }

  #expectLess(): void {
    if (this.#next() !== "<") this.#refuse(`expected "<", as in LOW<NAME<HIGH`);
    this.#at++;
  }

  #until(end: RegExp): [text: string, at: number] {
    this.#next();
    const start = this.#at;
    while (this.#at < this.text.length && !end.test(this.text[this.#at])) this.#at++;
    return [this.text.slice(start, this.#at).trimEnd(), start];
  }

  #number(end: RegExp): number {
    const [text, at] = this.#until(end);
    if (!NUMBER.test(text)) this.#refuse("expected a number, as in LOW<NAME<HIGH", at);
    return Number(text.replace(/inf.*/i, "Infinity"));
  }

  #name(written: string, at: number): Name {
    try {
      return this.resolve(written);
    } catch (error) {
      if (error instanceof InputError) this.#refuse(error.message, at);
      throw error;
    }
  }
}

/** A blank text is no filter. `resolve` throws an `InputError` for a name that it does not know. */
export function parseFilter<Name>(text: string, resolve: (name: string) => Name): Filter<Name> | undefined {
  if (text.length > MOST_FILTER_CHARACTERS) {
    throw new InputError(`the filter has ${text.length} characters, over the limit of ${MOST_FILTER_CHARACTERS}`);
  }
  return text.trim() === "" ? undefined : new Parser(text, resolve).whole();
}
