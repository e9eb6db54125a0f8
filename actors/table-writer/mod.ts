import { defineActor, frameType, inputPath, list, outputFile, text } from "agaflow";
import { EventWriter, readGeometry } from "../../runtime/storage/tables/event_writer.ts";
import { loadFormat } from "../../runtime/storage/tables/formats.ts";
import { formatOf, TABLE_CAPABILITIES } from "../../runtime/storage/tables/names.ts";

export default defineActor({
  summary: "Writes a table with a row for each event: Parquet, Arrow, HDF5 or JSON Lines.",
  role: "consumer",
  options: {
    file: outputFile("The file to write. Its ending gives the format: .parquet, .arrow, .h5 or .jsonl."),
    columns: list("Names such as gamma.energy, or their starts such as gamma. Without it, all.", text()).optional(),
    types: list("The frame types that get columns. Without it, all that come.", frameType()).optional(),
    geometry: inputPath("A CrystalPositionLookUpTable, or A180. It adds world positions and add-back.", ["A180"])
      .optional(),
  },
  capabilities: TABLE_CAPABILITIES,
  check: "start",
  async start({ options: { file, columns, types, geometry }, catalogue, warn }) {
    const writer = new EventWriter(catalogue, { columns, types, geometry: await readGeometry(geometry) }, warn);
    const format = formatOf(file);
    return {
      beginRun: async () => writer.begin((await loadFormat(format))(file)),
      batch: ({ batch }) => writer.add(batch),
      close: ({ complete }) => writer.close(complete),
    };
  },
});
