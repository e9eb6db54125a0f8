import { defineActor, text } from "agaflow";

export default defineActor({
  summary: "Never answers one kind of transition.",
  role: "consumer",
  options: { at: text() },
  start: ({ options }) => ({ transition: ({ kind }) => kind === options.at ? new Promise(() => {}) : undefined }),
});
