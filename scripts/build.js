// Compiles dist/ for plain Node and for type checkers, and bundles the extension so that Pi starts quickly.
import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";

const TSC = "node_modules/typescript/bin/tsc";

// `pi install` of a git URL runs `prepare` without the dev dependencies.
if (existsSync(TSC)) {
	rmSync("dist", { recursive: true, force: true });
	const { status } = spawnSync(process.execPath, [TSC, "--project", "tsconfig.build.json"], { stdio: "inherit" });
	process.exitCode = status ?? 1;
}

try {
	await (await import("./bundle.js")).default();
} catch (error) {
	console.warn(`The extension was not bundled, so Pi will start more slowly: ${error.message}`);
}
