// All of our code that runs inside a sandbox. It is bundled into one file, which is also what a plugin gets when it
// imports "agaflow" or "agaflow/testing".
import { serve } from "./guest.ts";
import { watch } from "./warden.ts";

export * from "../../sdk/mod.ts";
export * from "../../sdk/testing.ts";
export { importPlugin } from "./guest.ts";

// Not awaited: the plugin imports this module, and would wait for it for ever.
if (import.meta.main) {
  if (self.name) serve(self.name);
  else watch(import.meta.url, Deno.args[0], Number(Deno.args[1]));
}
