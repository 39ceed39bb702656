/** Loads the extension from the bundle that `prepare` built. Without a current one, Pi compiles the source. */
import { existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import * as ai from "@earendil-works/pi-ai";
import * as agent from "@earendil-works/pi-coding-agent";
import * as tui from "@earendil-works/pi-tui";
import * as typebox from "typebox";

type Extension = typeof import("./activate.ts");

interface Bundle {
	start(require: (id: string) => unknown, url: string): Extension;
	readonly sources: readonly (readonly [path: string, modifiedAt: number])[];
}

/** Only TypeScript source gets the running Pi's own modules, so the bundle has them handed in. */
const FROM_PI: Readonly<Record<string, unknown>> = {
	"@earendil-works/pi-ai": ai,
	"@earendil-works/pi-coding-agent": agent,
	"@earendil-works/pi-tui": tui,
	typebox,
};

function isCurrent({ sources }: Bundle, root: string): boolean {
	// npm gives the files of a package new times, and nobody edits them there.
	if (root.split(/[\\/]/).includes("node_modules")) return true;
	return sources.every(([path, time]) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs === time);
}

export async function load(): Promise<Extension> {
	const root = fileURLToPath(new URL("..", import.meta.url));
	const path = join(root, "dist", "pi.cjs");
	if (!existsSync(path)) return import("./activate.ts");
	const require = createRequire(path);
	// It may have been built again since the last /reload.
	delete require.cache[path];
	const bundle = require(path) as Bundle;
	if (!isCurrent(bundle, root)) return import("./activate.ts");
	return bundle.start((id) => FROM_PI[id] ?? require(id), pathToFileURL(path).href);
}
