/**
 * Runs the tests against a real llama-server: the one that `LLAMA_SERVER` names, or else conda-forge's, which
 * micromamba installs into a temporary folder. Arguments go to Vitest.
 */
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

function install(prefix: string): string {
	const flags = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
	try {
		execFileSync("micromamba", ["create", ...flags, "llama.cpp=*=cpu*"], { stdio: "inherit" });
	} catch (cause) {
		throw new Error("micromamba could not install llama.cpp. Set LLAMA_SERVER to a llama-server of your own.", {
			cause,
		});
	}
	return join(prefix, "bin", "llama-server");
}

const folder = mkdtempSync(join(tmpdir(), "test-llama-"));
try {
	const env = { ...process.env, LLAMA_SERVER: process.env.LLAMA_SERVER || install(join(folder, "env")) };
	const args = ["run", "--config", "test/llama/vitest.config.ts", ...process.argv.slice(2)];
	process.exitCode = spawnSync("vitest", args, { stdio: "inherit", env }).status ?? 1;
} finally {
	rmSync(folder, { recursive: true, force: true });
}
