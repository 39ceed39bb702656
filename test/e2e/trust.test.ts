import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createBed } from "../bed/index.ts";

const RELOAD = `export default (pi) => pi.registerCommand("reload-now", { handler: (_args, ctx) => ctx.reload() });`;
const marking = (name) => `require("node:fs").writeFileSync(${JSON.stringify(name)}, "");`;

/** A clone with our config, and with the one that cosmiconfig would run for itself. The user has a config too. */
async function clone() {
	const bed = await createBed({
		before: [RELOAD],
		agentFiles: { ".pi-compactionrc.yaml": "plugins: {}" },
		files: {
			"NOTES.md": "From the project.",
			".config/config.cjs": marking("ran-meta"),
			"pi-compaction.config.cjs": `${marking("ran")}
				module.exports = { plugins: { "file-sections": { options: { files: [{ path: "NOTES.md" }] } } } };`,
		},
	});
	return { bed, ran: () => ["ran", "ran-meta"].filter((name) => existsSync(join(bed.cwd, name))) };
}

/** The bed dismisses the dialog at the start, so the answer goes to the one that follows a reload. */
async function startAndAnswer(bed, word) {
	const pi = await bed.rpc({ session: bed.generate({ tokens: 40_000 }) });
	await pi.waitForNotification(/is ignored/);
	const outcome = pi.nextEvent(({ method, message }) => method === "notify" && /is ignored|Trusted/.test(message));
	pi.answer(({ options }) => options.find((option) => option.startsWith(word)));
	await pi.command("/reload-now");
	await outcome;
	return pi;
}

test("without a UI, a project's config stays unread, with one notice that says how to allow it", async () => {
	const { bed, ran } = await clone();
	const { stderr, exitCode } = await bed.print(["Hello", "Again"]);
	expect(exitCode).toBe(0);
	expect(stderr.match(/pi-compaction\.config\.cjs is ignored.*pi-compaction trust/g)).toHaveLength(1);
	expect(ran()).toEqual([]);
});

test("a yes applies the config at once, and is remembered", async () => {
	const { bed, ran } = await clone();
	const pi = await startAndAnswer(bed, "Yes");
	expect((await pi.compact()).summary).toContain("From the project.");
	expect(ran()).toEqual(["ran"]);

	const later = await bed.rpc({ session: bed.generate({ tokens: 40_000 }) });
	expect((await later.compact()).summary).toContain("From the project.");
	expect(later.dialogs).toEqual([]);
});

test("a no is remembered, and compaction goes on without the config", async () => {
	const { bed, ran } = await clone();
	const pi = await (await startAndAnswer(bed, "No")).restart();
	expect((await pi.compact()).summary).not.toContain("From the project.");
	expect(pi.dialogs).toEqual([]);
	expect(ran()).toEqual([]);
});

test("--no-approve overrules an earlier yes", async () => {
	const { bed, ran } = await clone();
	bed.write(bed.agentPath("smart-compaction-trust.json"), JSON.stringify({ version: 1, [bed.cwd]: true }));
	expect((await bed.print(["Hello"], { args: ["--no-approve"] })).stderr).toContain("Pi does not trust this project");
	expect(ran()).toEqual([]);
	await bed.print(["Hello"]);
	expect(ran()).toEqual(["ran"]);
});
