/**
 * `test-server.ts llama|ollama` runs the tests against that real server: the program that `LLAMA_SERVER` or `OLLAMA`
 * names, or else conda-forge's, which micromamba installs into a temporary folder. Further arguments go to Vitest.
 */
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const SERVERS = {
	llama: { variable: "LLAMA_SERVER", condaPackage: "llama.cpp", program: "llama-server" },
	ollama: { variable: "OLLAMA", condaPackage: "ollama", program: "ollama" },
};

const [name = "", ...vitestArgs] = process.argv.slice(2);
if (!Object.hasOwn(SERVERS, name)) throw new Error(`Name a server: ${Object.keys(SERVERS).join(" or ")}.`);
const { variable, condaPackage, program } = SERVERS[name as keyof typeof SERVERS];

function install(prefix: string): string {
	const flags = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
	try {
		execFileSync("micromamba", ["create", ...flags, `${condaPackage}=*=cpu*`], { stdio: "inherit" });
	} catch (cause) {
		throw new Error(`micromamba could not install ${condaPackage}. Set ${variable} to your own ${program}.`, { cause });
	}
	return join(prefix, "bin", program);
}

const folder = mkdtempSync(join(tmpdir(), `test-${name}-`));
try {
	const env = { ...process.env, [variable]: process.env[variable] || install(join(folder, "env")) };
	const args = ["run", "--config", "test/llama/vitest.config.ts", `.${name}.ts`, ...vitestArgs];
	process.exitCode = spawnSync("vitest", args, { stdio: "inherit", env }).status ?? 1;
} finally {
	rmSync(folder, { recursive: true, force: true });
}
