// A directory's faults come a crystal at a time, and are told once for all.
const CRYSTAL = /(?<![\dA-Za-z])[0-5]\d[ABC](?![\dA-Za-z])/g;
const MOST_TOLD = 12;

const kindOf = (message: string): string => message.replace(CRYSTAL, "").replace(/\d+|LibTrap_\w+/g, "");

/** A line for each kind of fault, in which the crystals that share it are named. */
export function summarised(messages: string[]): string {
  const lines = [...Map.groupBy(new Set(messages), kindOf).values()].map(([first, ...others]) => {
    const crystals = [...new Set(others.map((message) => message.match(CRYSTAL)?.at(-1)))];
    if (others.length === 0) return first;
    return `${first} (likewise ${crystals.includes(undefined) ? `${others.length} more` : crystals.join(" ")})`;
  });
  const untold = lines.length > MOST_TOLD ? [`and ${lines.length - MOST_TOLD} more`] : [];
  return [...lines.slice(0, MOST_TOLD), ...untold].join("\n");
}
