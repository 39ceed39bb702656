import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as main from "../src/index.ts";
import * as kit from "../src/kit/index.ts";

// `npm run docs` checks the other direction: that the reference explains every export.
test("the helpers that the kit's page names are exported", () => {
	const page = readFileSync(join(import.meta.dirname, "../docs/kit.md"), "utf8");
	const names = page.match(/(?<=`)[a-zA-Z]+(?=`)/g);
	expect(names.filter((name) => !(name in main || name in kit))).toEqual(["apply"]);
});
