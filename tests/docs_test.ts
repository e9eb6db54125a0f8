// The manual against the program. `agaflow actors --markdown` gives the text for docs/actors.md.
import assert from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { makeProgram } from "../runtime/cli/program.ts";
import { ROOT } from "./support/programs.ts";
import { Scratch } from "./support/run.ts";

const read = (path) => Deno.readTextFileSync(join(ROOT, path));
const PAGES = globSync(["*.md", "docs/*.md", "actors/*/README.md"], { cwd: ROOT });
const withAllBelow = (command) => [command, ...command.commands.flatMap(withAllBelow)];

function helpOf(command) {
  let text = "";
  command.configureOutput({ writeOut: (more) => text += more }).outputHelp();
  return text;
}

/** What is wrong with the command and flags of a line that starts with agaflow. */
function faultsOf(line) {
  const words = line.replace(/\s(#|\||&|>).*/, "").replace(/'[^']*'|"[^"]*"/g, "TEXT").trim().split(/\s+/).slice(1);
  let command = makeProgram();
  const flags = ["--help", "--version"];
  while (command.commands.length > 0 && !/^(-|[A-Z]+$|$)/.test(words[0] ?? "")) {
    const name = words.shift();
    command = command.commands.find((below) => below.name() === name);
    if (!command) return [`${line}: no command ${name}`];
    flags.push(...command.options.flatMap(({ long, short }) => [long, short]));
  }
  const given = words.flatMap((word) => /^\[?(--?[a-z][\w-]*)/.exec(word)?.[1] ?? []);
  if (command.commands.length > 0) {
    flags.push(...command.commands.flatMap(({ options }) => options.map(({ long }) => long)));
  }
  return given.filter((flag) => !flags.includes(flag)).map((flag) => `${line}: no flag ${flag}`);
}

Deno.test("each command's help explains its arguments and flags, and has an example that it takes", () => {
  for (const command of withAllBelow(makeProgram()).filter(({ commands }) => commands.length === 0)) {
    const examples = helpOf(command).match(/^ +agaflow .*/gm) ?? [];
    assert.ok(examples.length > 0, `${command.name()} has no example`);
    assert.deepEqual(examples.flatMap(faultsOf), []);
    const parts = [...command.options, ...command.registeredArguments];
    assert.ok(command.description() && parts.every(({ description }) => description), command.name());
  }
});

Deno.test("the commands and flags in the docs exist", () => {
  const lines = PAGES.flatMap((page) => {
    const text = read(page).replaceAll("\\\n", " "), blocks = text.match(/^```sh\n[^]*?^```/gm) ?? [];
    return [...blocks.join("\n").match(/^agaflow .*/gm) ?? [], ...text.match(/(?<=`)agaflow [^`]+(?=`)/g) ?? []];
  });
  assert.ok(lines.length > 100);
  assert.deepEqual(lines.flatMap(faultsOf), []);
});

const anchorsOf = (text) =>
  [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) => title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));

Deno.test("the docs' links lead somewhere, and the README leads to every page", () => {
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(read(target)).includes(anchor));
    }).map(([link]) => `${page}: ${link}`)
  );
  assert.deepEqual(broken, []);
  assert.deepEqual(PAGES.filter((page) => page.startsWith("docs/") && !read("README.md").includes(`(${page})`)), []);
});

Deno.test("the reference of the actors is the one that their declarations give", async () => {
  using scratch = new Scratch();
  const page = read("docs/actors.md"), { stdout } = await scratch.agaflow("actors", "--markdown");
  assert.ok(page.endsWith(`\n${stdout}`), "docs/actors.md is out of date");
});
