/** Runs the end-to-end and conformance tests on the oldest Pi that the extension accepts. Arguments go to Vitest. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { testWithPackages } from "./with-packages.ts";

const PI = "@earendil-works/pi-coding-agent";
const [, version] = /OLDEST_PI = "(.+?)"/.exec(readFileSync("src/extension.ts", "utf8")) ?? [];

testWithPackages({
	install: [`${PI}@${version}`],
	variable: "PI_UNDER_TEST",
	locate: (modules) => join(modules, PI),
	vitest: ["test/e2e", "test/conformance"],
});
