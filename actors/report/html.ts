// What the pages that stand alone have in common.

export const escape = (text: string): string => text.replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);

export const pageStyle = (): string => Deno.readTextFileSync(new URL("./style.css", import.meta.url));

export const figure = (value: string, label: string): string =>
  `<div class="figure"><b>${value}</b><span>${label}</span></div>`;

/** Up to and including the heading. */
export const pageStart = (title: string, style: string): string =>
  `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>${escape(title)}</title>
<style>${style}</style>
<h1>${escape(title)}</h1>`;
