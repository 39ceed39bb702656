import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFile } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";

export const CHECKOUT = join(import.meta.dirname, "../..");

/** Runs a program with the user's own npm configuration, and returns its stdout. A failure carries all its output. */
export async function run(cwd: string, [program, ...args]: string[], env: object = {}): Promise<string> {
	// What `npm run` exports describes this checkout, not the user.
	const inherited = Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)/.test(name));
	const quiet = { PI_OFFLINE: "1", npm_config_audit: "false", npm_config_fund: "false" };
	const options = { cwd, env: { ...Object.fromEntries(inherited), ...quiet, ...env }, maxBuffer: 1 << 26 };
	try {
		return (await promisify(execFile)(program, args, options)).stdout;
	} catch (error) {
		throw new Error(`${error.message}\n${error.stdout}`);
	}
}

/** Commits the work tree as it is now, ignored files apart, to a new repository. */
export async function snapshot(target: string): Promise<void> {
	const files = await run(CHECKOUT, ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
	for (const file of files.split("\0").filter((name) => name && existsSync(join(CHECKOUT, name)))) {
		cpSync(join(CHECKOUT, file), join(target, file));
	}
	const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
	for (const args of [["init"], ["add", "."], [...identity, "commit", "-m", "Snapshot"], ["update-server-info"]]) {
		await run(target, ["git", ...args]);
	}
}

/** Serves a repository on loopback, over git's plain HTTP protocol. */
export async function serveRepository(repository: string) {
	const path = "/owner/pi-compaction-pipeline.git";
	const server = createServer((request, response) => {
		const file = new URL(request.url, "http://127.0.0.1").pathname.slice(path.length);
		readFile(join(repository, ".git", file), (error, data) => response.writeHead(error ? 404 : 200).end(data));
	});
	await once(server.listen(0, "127.0.0.1"), "listening");
	return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`, close: () => server.close() };
}
