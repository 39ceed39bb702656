#!/usr/bin/env node
// Plain JavaScript with no other import than Node's, so that an old Node gets as far as the message.
import { existsSync } from "node:fs";
import module from "node:module";

const OLDEST_NODE = "22.19.0";

function fail(message) {
	process.stderr.write(`${message}\n`);
	process.exit(1);
}

if (process.versions.node.localeCompare(OLDEST_NODE, "en", { numeric: true }) < 0) {
	fail(`pi-compaction needs Node ${OLDEST_NODE} or later, as Pi does. This is Node ${process.versions.node}.`);
}
module.enableCompileCache();

// A checkout runs its source, which is never stale. Under node_modules, Node refuses to strip types.
const isInstalled = import.meta.url.includes("/node_modules/");
const entry = new URL(isInstalled ? "../dist/src/cli/main.js" : "../src/cli/main.ts", import.meta.url);
if (!existsSync(entry)) {
	fail("pi-compaction was installed without its build step. Allow its install scripts, or install the packed tarball.");
}
const { main } = await import(entry.href);
// A plugin's stray timer or socket must not keep the command from ending.
process.exit(await main(process.argv.slice(2)));
