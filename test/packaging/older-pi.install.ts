import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { createBed } from "../bed/index.ts";
import { CHECKOUT, run } from "./installs.ts";

test.for([
	["@mariozechner/pi-coding-agent", "0.73.1"],
	["@earendil-works/pi-coding-agent", "1.6.0"],
])("on %s %s the extension says what to upgrade to, and Pi compacts by itself", async ([name, version]) => {
	const bed = await createBed();
	const folder = join(bed.root, "older-pi");
	bed.write(join(folder, "package.json"), { private: true });
	await run(folder, ["npm", "install", "--ignore-scripts", `${name}@${version}`]);
	const session = bed.sessionFile(bed.generate({ tokens: 40_000 }));
	const args = ["--mode", "rpc", "--session", session, "--extension", join(CHECKOUT, "src/extension.ts")];
	const pi = spawn(join(folder, "node_modules/.bin/pi"), args, {
		cwd: bed.cwd,
		env: bed.env,
		stdio: ["pipe", "pipe", "inherit"],
	});
	const closed = once(pi, "close");
	onTestFinished(async () => {
		pi.kill();
		await closed;
	});

	pi.stdin.write('{"type":"get_commands"}\n{"type":"compact"}\n');
	const events = [];
	for await (const line of createInterface({ input: pi.stdout })) {
		events.push(JSON.parse(line));
		if (events.filter(({ type }) => type === "response").length === 2) break;
	}

	expect(events.filter(({ method }) => method === "notify").map(({ message }) => message)).toEqual([
		`pi-compaction-pipeline is inactive on Pi ${version}: upgrade to @earendil-works/pi-coding-agent 1.9.1 or later.`,
	]);
	const answerTo = (wanted) => events.find(({ command }) => command === wanted).data;
	expect(answerTo("get_commands").commands.map((command) => command.name)).not.toContain("smart-compaction");
	expect(answerTo("compact").summary).toContain("Summarized by Pi.");
});
