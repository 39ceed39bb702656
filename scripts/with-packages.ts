import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

interface TestRun {
	/** Arguments of `npm install`. No install script is run. */
	install: string[];
	/** Tells the tests where to find what was installed. If it is set already, nothing is installed. */
	variable: string;
	/** The variable's value, given the `node_modules` folder. */
	locate(modules: string): string;
	/** Arguments of `vitest run`. The script's own follow them. */
	vitest: string[];
}

/** Installs packages into a temporary folder, runs Vitest and sets the exit code to Vitest's. */
export function testWithPackages({ install, variable, locate, vitest }: TestRun): void {
	const folder = mkdtempSync(join(tmpdir(), "test-packages-"));
	try {
		const env = { ...process.env };
		if (!env[variable]) {
			const flags = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund"];
			execFileSync("npm", ["install", ...flags, ...install], { stdio: "inherit" });
			env[variable] = locate(join(folder, "node_modules"));
		}
		const { status } = spawnSync("vitest", ["run", ...vitest, ...process.argv.slice(2)], { stdio: "inherit", env });
		process.exitCode = status ?? 1;
	} finally {
		rmSync(folder, { recursive: true, force: true });
	}
}
