/** Runs the end-to-end and conformance tests on the oldest Pi that the extension accepts. Arguments go to Vitest. */
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const PI = "@earendil-works/pi-coding-agent";
const [, version] = /OLDEST_PI = "(.+?)"/.exec(readFileSync("src/extension.ts", "utf8")) ?? [];
const folder = mkdtempSync(join(tmpdir(), "oldest-pi-"));

try {
	const install = ["install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", `${PI}@${version}`];
	execFileSync("npm", install, { stdio: "inherit" });
	const { status } = spawnSync("vitest", ["run", "test/e2e", "test/conformance", ...process.argv.slice(2)], {
		stdio: "inherit",
		env: { ...process.env, PI_UNDER_TEST: join(folder, "node_modules", PI) },
	});
	process.exitCode = status ?? 1;
} finally {
	rmSync(folder, { recursive: true, force: true });
}
