// DuckDB's half of partitions.lua.
//
// Usage: partitions.mjs INPUT OUTPUT
import { mkdirSync } from "node:fs";
import { DuckDBInstance } from "@duckdb/node-api";

const [inputDirectory, outputDirectory] = process.argv.slice(2);
mkdirSync(outputDirectory);
const instance = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
const connection = await instance.connect();
for (const format of ["csv", "json"]) {
  await connection.run(`
    COPY (FROM read_${format}('${inputDirectory}/${format}/*/*/part-*'))
    TO '${outputDirectory}/read-${format}' (FORMAT json)`);
  await connection.run(`
    COPY (FROM read_json('${inputDirectory}/expected/part-*'))
    TO '${outputDirectory}/written-${format}' (FORMAT ${format}, PARTITION_BY (year, label))`);
}
