// Compiles dist/ for plain Node and for type checkers. Pi loads the TypeScript source and needs none of it.
import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";

const TSC = "node_modules/typescript/bin/tsc";

// `pi install` of a git URL runs `prepare` without the dev dependencies.
if (existsSync(TSC)) {
	rmSync("dist", { recursive: true, force: true });
	const { status } = spawnSync(process.execPath, [TSC, "--project", "tsconfig.build.json"], { stdio: "inherit" });
	process.exitCode = status ?? 1;
}
