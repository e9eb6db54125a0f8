import { delimiter, dirname } from "node:path";
import { passesUnitTests, pythonHas } from "./support/python.ts";

Deno.test({
  name: "agaflow.read gives the frames' values as NumPy and Arrow columns, and finds the command",
  ignore: !await pythonHas("numpy", "pyarrow", "hatchling"),
  async fn() {
    const env = { PATH: dirname(Deno.execPath()) + delimiter + Deno.env.get("PATH"), AGAFLOW_PROGRAM: "" };
    await passesUnitTests("test_read", env);
  },
});
