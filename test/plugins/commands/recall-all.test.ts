import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createBed, generateSession } from "../../bed/index.ts";
import { cli } from "../../cli/run-cli.ts";

/** A project with sessions of last week, as they may be found on disk. */
async function project(options = {}, folder?: string) {
	const bed = await createBed({ smartCompaction: { preset: "instant" }, ...options });
	const directory = folder ? join(bed.cwd, folder) : bed.agentPath(`sessions/-${bed.cwd.replaceAll("/", "-")}--`);
	mkdirSync(directory, { recursive: true });
	const save = (id, session, change = (text) => text, cwd = bed.cwd) => {
		const text = session.toJsonl(cwd).replace(/"id":"[^"]*"/, `"id":"${id}"`);
		writeFileSync(join(directory, `${id}.jsonl`), change(text));
	};
	const monday = bed.session().user("The staging database listens on port 54329.").assistant("Noted.");
	const fork = monday.lastId;
	monday.user("hidden on a branch that was left").branch(fork);
	monday.bash("cat key", "hidden from models", { excludeFromContext: true });
	monday.tool("recall", { query: "hidden query" }, "hidden echo");
	monday.user("hidden by removal").contextEdit(monday.lastId, null).user("hidden by replacement");
	monday.contextEdit(monday.lastId, "a platypus instead").user("Ünïcode: 数据库连接池已耗尽, 보고서".normalize("NFD"));
	save("monday", generateSession({ tokens: 60_000 }, monday.compaction("hidden summary")));
	const tuesday = bed.session().user("Before the damage: echidna.").user("Cut short.").user("After it.");
	save(
		"tuesday",
		tuesday,
		(text) => `\uFEFF${text.replace('short."', "").replaceAll("\n", "\r\n")}null\n{"type":"mess`,
	);
	save("foreign", bed.session().user("hidden in another project"), undefined, "/elsewhere");
	const oldest = (text) => text.replace('"version":3,', "").replace(/"id":"\w+","parentId":[^,]*,/g, "");
	save("ancient", bed.session().user("A thylacine.").tool("bash", { command: "make dingo" }, "built"), oldest);
	return bed;
}

async function toolAnswer(bed, pi, args) {
	bed.provider.agent.queue({ toolCalls: [{ name: "recall", args }] }, "Done.");
	await pi.prompt("Look it up.");
	return (await pi.entries()).findLast(({ message }) => message?.role === "toolResult").message.content[0].text;
}

test("the command names each hit's session and date, counts damage, and calls no model", async () => {
	const bed = await project();
	const pi = await bed.rpc();
	const search = (query) => pi.command(`/smart-compaction recall --all ${query}`);
	expect(await search("which port does the staging database use")).toMatch(
		/^.*\n\nid \w+ · session monday · 2025-01-06 09:00 · user\n```\n.*54329/,
	);
	expect(await search("echidna")).toMatch(/session tuesday.*Damaged lines skipped: 3\./s);
	for (const query of ["platypus", "ünïcode", "连接池", "보고서"])
		expect(await search(query)).toContain("session monday");
	expect(await search("dingo")).toMatch(/session ancient.*bash call/);
	expect(await search("hidden")).toContain("No match");
	expect(await search("")).toContain("Give some words");
	expect(bed.provider.requests).toEqual([]);
});

test("sessions in the first format, which has no ids, do not hide each other's hits", async () => {
	const bed = await createBed();
	const oldest = (text) => text.replace('"version":3,', "").replace(/"id":"\w+","parentId":[^,]*,/g, "");
	for (const id of ["one", "two"]) {
		const text = bed.session().user(`The quoll of ${id}.`).toJsonl(bed.cwd);
		bed.write(`s/${id}.jsonl`, oldest(text).replace(/"id":"[^"]*"/, `"id":"${id}"`));
	}
	const env = { ...bed.env, PI_CODING_AGENT_SESSION_DIR: join(bed.cwd, "s") };
	const { stdout } = await cli({ cwd: bed.cwd, env }, "recall", "--all", "quoll");
	expect(stdout.match(/quoll of \w+/g).sort()).toEqual(["quoll of one", "quoll of two"]);
});

test("the agent sees other sessions only with the option", async () => {
	const narrow = await project();
	const pi = await narrow.rpc();
	await toolAnswer(narrow, pi, { query: "staging database", all: true });
	await toolAnswer(narrow, pi, { id: "00000001", session: "monday" });
	expect(narrow.provider.lastRequest("agent").text).not.toContain("54329");

	const wide = await project({
		agentFiles: { ".pi-compactionrc.yaml": "plugins: { recall: { options: { allSessions: true } } }" },
	});
	const other = await wide.rpc();
	expect(await toolAnswer(wide, other, { query: "staging database", all: true })).toContain("54329");
	expect(await toolAnswer(wide, other, { id: "00000001", session: "monday" })).toContain("54329");
	expect(await toolAnswer(wide, other, { id: "00000001", session: "foreign" })).toContain("has no session");
});

test.each([undefined, "kept-here"])("the CLI searches all sessions in any preset (folder: %s)", async (folder) => {
	const bed = await project({ smartCompaction: {}, settings: { sessionDir: folder } }, folder);
	expect((await cli(bed, "recall", "--all", "staging", "database")).stdout).toMatch(/session monday · 2025.*54329/s);
	expect((await cli(bed, "recall", "--all", "hidden")).stdout).toContain("No match in 3 sessions");
	expect(await cli(bed, "recall", "--all")).toMatchObject({ code: 2, stderr: expect.stringContaining("Usage") });
});

test("the CLI searches the latest session through its handoffs, and shows its checkpoint", async () => {
	const bed = await project();
	const pi = await bed.rpc({ session: bed.session().user("Feed the bilby.").assistant("Fed.") });
	expect(await cli(bed, "show", pi.sessionFile)).toMatchObject({ code: 2, stdout: "" });
	await pi.command("/smart-compaction handoff");
	const { stdout } = await cli(bed, "recall", "bilby echidna");
	expect(stdout).toContain("Feed the bilby.");
	expect(stdout).not.toContain("echidna");
	expect((await cli(bed, "show")).stdout).toBe(`${(await pi.compactions())[0].summary}\n`);
});
