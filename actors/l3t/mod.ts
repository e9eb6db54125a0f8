import { anyEvent, choice, defineActor, l3t, outputFile, text } from "agaflow";
import { Columns } from "../../runtime/sdk/columns.ts";
import type { Filter } from "../../runtime/sdk/filter.ts";
import { named } from "../../runtime/sdk/manifest.ts";
import { canPass, NEVER_PASSES, readLevel3Filter, type Variable } from "../../runtime/sdk/variable.ts";
import { writeOutputFile } from "../../runtime/storage/output_file.ts";
import { formatJson } from "../../runtime/storage/text_file.ts";

/** It holds from the timestamp `from` until the next one's. */
interface Period {
  from: number;
  filter: string;
  passed: number;
  failed: number;
}

export default defineActor({
  summary: "The level-3 trigger: tags each event with whether it passes a filter, and can veto those that do not.",
  options: {
    filter: text("Such as (100<gamma.energy<2000)&(2<event.fold<9). It holds until pyami sets another.").optional(),
    mode: choice("What becomes of an event that fails: it is kept with l3t.pass at 0, or dropped.", ["tag", "veto"])
      .default("tag"),
    file: outputFile("The JSON file that says which filter held when, and how many events passed.").default("l3t.json"),
  },
  trigger: { needs: [anyEvent], consumes: [l3t], gives: [l3t] },

  check: "start",
  start({ options, catalogue, inputs, inputTypes, warn }) {
    const types = named(catalogue.types.filter(({ id }) => inputTypes?.includes(id) ?? true));
    const columns = new Columns(catalogue), periods: Period[] = [];
    let filter: Filter<Variable> | undefined, begun = false;

    function switchTo(written: string, from: number): void {
      if (written === periods.at(-1)?.filter) return;
      filter = readLevel3Filter(written, types, inputs);
      if (filter && !canPass(filter)) warn(NEVER_PASSES);
      const last = periods.at(-1);
      if (last?.from === from && last.passed + last.failed === 0) periods.pop();
      periods.push({ from, filter: written, passed: 0, failed: 0 });
    }
    switchTo(options.filter ?? "", 0);

    return {
      beginRun: () => void (begun = true),
      transition: ({ filter, timestamp }) => filter === undefined ? undefined : switchTo(filter, timestamp),
      batch(input, out): void {
        const { batch } = input, period = periods.at(-1)!;
        if (filter) columns.load(batch);
        const passing = filter && columns.passing(filter);
        let event = 0;
        input.each(({ offset }) => {
          while (batch.offset(event) < offset) event++;
          const pass = passing ? passing[event] : 1;
          if (pass) period.passed++;
          else period.failed++;
          if (pass || options.mode === "tag") out.create(l3t).pass = pass;
          else out.reject("vetoed");
        });
      },
      async close({ complete }): Promise<void> {
        if (!begun) return;
        const record = { format: 1, mode: options.mode, periods };
        await writeOutputFile(options.file, formatJson(record), complete);
      },
    };
  },
});
