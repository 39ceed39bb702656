import { execFileSync } from "node:child_process";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");
export const EXAMPLES = join(ROOT, "docs/examples");

/** Packs an example and installs the tarball in `directory`, with no registry. */
export function installExample(name, directory, examples = EXAMPLES) {
	const flags = ["--offline", "--no-audit", "--no-fund", "--no-update-notifier", "--cache", join(directory, ".npm")];
	const npm = (...args) =>
		execFileSync("npm", [...args, ...flags], { cwd: directory, encoding: "utf8", stdio: "pipe" });
	const [{ filename }] = JSON.parse(npm("pack", join(examples, name), "--json"));
	npm("install", "--prefix", directory, join(directory, filename));
}
