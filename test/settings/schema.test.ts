import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { publishedSchema } from "../../src/settings/schema.ts";

const published = JSON.parse(
	readFileSync(new URL("../../schemas/smart-compaction.schema.json", import.meta.url), "utf8"),
);

test("the published schema is current (npm run schema:settings)", () => {
	expect(published).toEqual(JSON.parse(JSON.stringify(publishedSchema())));
});

test("a strict validator takes the published schema, and lets a file leave keys out", () => {
	const validate = new Ajv().compile(published);
	expect(validate({ thresholdPercent: 80 })).toBe(true);
	expect(validate({ thresholdPercent: 180 })).toBe(false);
});

test("the manual describes every key", () => {
	const manual = readFileSync(new URL("../../docs/settings.md", import.meta.url), "utf8");
	expect(Object.keys(published.properties).filter((key) => !manual.includes(`| \`${key}\``))).toEqual([]);
});
