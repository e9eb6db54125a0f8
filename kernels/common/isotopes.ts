const spelling = (name: string): string => name.toLowerCase().replace(/^([a-z]+)-?(\d+)$/, "$2$1").replace("-", "");

/** The one of `names` that is meant: 60Co may be written Co60, co-60 and so on. */
export const findIsotope = (text: string, names: string[]): string | undefined =>
  names.find((name) => spelling(name) === spelling(text));
