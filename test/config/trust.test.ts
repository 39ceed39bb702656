import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ProjectTrustStore } from "@earendil-works/pi-coding-agent";
import { expect, test } from "vitest";
import { setTrust } from "../../src/config/trust.ts";
import { pluginOf, scratch } from "./scratch.ts";

const config = (options) => ({ plugins: { "file-lists": { options } } });
const PROJECT = { "project/.pi-compactionrc.json": config({ maxRead: 2 }) };
const isApplied = (composition) => pluginOf(composition, "file-lists").options.maxRead === 2;
const MARK = 'require("node:fs").writeFileSync(__dirname + "/ran", ""); module.exports = {};';

test.each([
	["a script", { "project/pi-compaction.config.cjs": MARK }],
	["extends", { "project/.pi-compactionrc.json": { extends: "./code.cjs" }, "project/code.cjs": MARK }],
	[
		"package.json",
		{ "project/package.json": { "pi-compaction": { extends: "./code.cjs" } }, "project/code.cjs": MARK },
	],
])("code reached through %s runs only after a yes", async (_name, files) => {
	const { compose, agentDir, cwd } = scratch(files);
	expect((await compose()).ignored).toMatchObject({ reason: "unasked", directory: cwd });
	expect(existsSync(join(cwd, "ran"))).toBe(false);
	await setTrust(agentDir, cwd, true);
	expect((await compose()).ignored).toBeUndefined();
	expect(existsSync(join(cwd, "ran"))).toBe(true);
});

test("a trusted project's config applies over the agent directory's", async () => {
	const { compose, agentDir, cwd } = scratch({
		...PROJECT,
		"agent/.pi-compactionrc.json": config({ maxRead: 1, maxChanged: 1 }),
	});
	expect(isApplied(await compose())).toBe(false);
	await setTrust(agentDir, cwd, true);
	expect(pluginOf(await compose(), "file-lists").options).toMatchObject({ maxRead: 2, maxChanged: 1 });
});

test("an untrusted config cannot stop compaction by being broken", async () => {
	const { ignored } = await scratch({ "project/.pi-compactionrc.json": "{" }).compose();
	expect(ignored.notice).toContain("/smart-compaction trust");
});

test("a yes saved in Pi counts, and our own answer comes before it", async () => {
	const { compose, agentDir, cwd } = scratch(PROJECT);
	new ProjectTrustStore(agentDir).set(cwd, true);
	expect(isApplied(await compose())).toBe(true);
	await setTrust(agentDir, cwd, false);
	expect((await compose()).ignored.reason).toBe("declined");
	await setTrust(agentDir, cwd, undefined);
	expect(isApplied(await compose())).toBe(true);
});

test("Pi's distrust overrules our yes", async () => {
	const { compose, agentDir, cwd } = scratch(PROJECT);
	await setTrust(agentDir, cwd, true);
	expect(isApplied(await compose({ vetoedByPi: true }))).toBe(false);
});

test("a subdirectory, or a link to one, shares its repository's config and answer", async () => {
	const { compose, agentDir, cwd, root } = scratch({ ...PROJECT, "project/.git/HEAD": "", "project/src/a.ts": "" });
	symlinkSync(join(cwd, "src"), join(root, "link"));
	expect(await setTrust(agentDir, join(root, "link"), true)).toBe(cwd);
	expect(isApplied(await compose({ cwd: join(cwd, "src") }))).toBe(true);
});

test("a clone inside a trusted project needs a yes of its own, and does not see the outer config", async () => {
	const { compose, agentDir, cwd, write } = scratch({ ...PROJECT, "project/.git/HEAD": "" });
	await setTrust(agentDir, cwd, true);
	mkdirSync(join(cwd, "clone/.git"), { recursive: true });
	expect(isApplied(await compose({ cwd: join(cwd, "clone") }))).toBe(false);
	write({ "project/clone/.pi-compactionrc.json": {} });
	expect((await compose({ cwd: join(cwd, "clone") })).ignored.reason).toBe("unasked");
});

test("a damaged trust file trusts nothing, and is named", async () => {
	const composition = await scratch({ ...PROJECT, "agent/smart-compaction-trust.json": "{" }).compose();
	expect(isApplied(composition)).toBe(false);
	expect(composition.ignored.notice).toMatch(/smart-compaction-trust\.json: it is not valid JSON/);
});
