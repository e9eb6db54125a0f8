import type { Command } from "commander";
import { InputError } from "../adf/error.ts";
import { collect, example, print } from "./common.ts";
import type { PluginFlags } from "./lab/plugin.ts";
import { onSignals } from "./signals.ts";

async function lab(flags: PluginFlags & { listen: string; plugin?: string }): Promise<void> {
  if (!flags.plugin && (flags.set || flags.registry)) throw new InputError("--set and --registry need --plugin");
  const [{ identityOf }, { formatAddress, parseAddress }, { serveToBrowsers }, { labRoutes }] = await Promise.all([
    import("./built_ins.ts"),
    import("../storage/net/address.ts"),
    import("../monitor/server.ts"),
    import("../web/site.ts"),
  ]);
  const address = parseAddress(flags.listen), reported = new Set<string>();
  const plugin = flags.plugin ? await (await import("./lab/plugin.ts")).loadPlugin(flags.plugin, flags) : undefined;
  function report(activity: string): void {
    if (!reported.has(activity)) console.error(activity);
    reported.add(activity);
  }
  const server = serveToBrowsers(address, await labRoutes(identityOf().hash, report, plugin));
  const stopped = Promise.withResolvers<void>();
  using _signals = onSignals(stopped.resolve);
  print(`The kernel lab is at http://${formatAddress(server)}/ until Ctrl-C.`);
  await stopped.promise;
}

export function declare(program: Command): void {
  program.command("lab").description("serve a page that runs the kernels in a browser")
    .option(
      "--listen <[host:]port>",
      "where to serve; a port alone is on the loopback address, and 0 is any free one",
      "0",
    )
    .option("--plugin <plugin>", "load a plugin too: a folder, a .tgz package, or name@range with --registry")
    .option("--registry <place>", "the URL of an npm registry, or a folder")
    .option("--set <option=value>", "set an option of the plugin; may be repeated", collect)
    .addHelpText("after", example("lab", "lab --listen 8080 --plugin core-gate --set threshold='200 keV'"))
    .action(lab);
}
