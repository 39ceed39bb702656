/** Writes the published JSON Schema of the settings file from its definition in the source. */
import { writeFileSync } from "node:fs";
import { publishedSchema } from "../src/settings/schema.ts";

const file = new URL("../schemas/smart-compaction.schema.json", import.meta.url);
writeFileSync(file, `${JSON.stringify(publishedSchema(), null, "\t")}\n`);
