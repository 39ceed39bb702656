import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as main from "../src/index.ts";
import * as kit from "../src/kit/index.ts";
import * as testing from "../src/testing/index.ts";

const pages = globSync(join(import.meta.dirname, "../docs/*.md")).map((path) => readFileSync(path, "utf8"));
/** Only a name that opens a code span counts, since `head` and `pack` are plain words too. */
const named = new Set(pages.flatMap((page) => page.match(/(?<=`)\w+/g) ?? []));

test.each([
	[".", main],
	["./kit", kit],
	["./testing", testing],
])("the manual names every value that %s exports", (_entryPoint, exported) => {
	expect(Object.keys(exported).filter((name) => !named.has(name))).toEqual([]);
});
