import { globSync, readFileSync, rmSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { createBed, generateSession, hold, httpError, readEntries, summaryText } from "../bed/index.ts";

const settings = { compaction: { keepRecentTokens: 500 } };
const RULE = "Never touch https://deploy.example.com/v7/hooks without asking.";

function workedOn(bed, tokens = 30_000) {
	const session = bed
		.session()
		.user(RULE)
		.tool("read", { path: "src/lexer.ts" }, `${"x\n".repeat(2000)}the wombat checksum is 7f3a91\n${"y\n".repeat(2000)}`)
		.tool("write", { path: "src/parser.ts", content: "z".repeat(9000) }, "Wrote it.")
		.tool("bash", { command: "cargo test -p lexer" }, "3 failed\n\nCommand exited with code 101", { isError: true })
		.assistant("The lexer has three failures.")
		.bash("cat private", "kept-from-models", { excludeFromContext: true })
		.user("My badge is retracted-4411.");
	return generateSession({ tokens, seed: 3 }, session.contextEdit(session.lastId, "Never mind.").assistant("Fine."));
}

async function start(preset = "instant", options = {}, tokens = undefined) {
	const bed = await createBed({ settings, smartCompaction: { preset }, ...options });
	return { bed, pi: await bed.rpc({ session: workedOn(bed, tokens) }) };
}

async function handOff(pi, goal = "") {
	const from = (await pi.state()).sessionFile;
	const answer = await pi.command(`/smart-compaction handoff ${goal}`);
	return { from, answer, to: (await pi.state()).sessionFile };
}

async function compactAgain(bed, pi) {
	bed.provider.agent.queue("Filler. ".repeat(1500), "More. ".repeat(600));
	await pi.prompt("Go on.");
	await pi.prompt("And on.");
	return (await pi.compact()).summary;
}

async function recall(bed, pi, args) {
	bed.provider.agent.queue({ toolCalls: [{ name: "recall", args }] }, "Done.");
	await pi.prompt("Look it up.");
	return (await pi.entries()).findLast(({ message }) => message?.role === "toolResult").message.content[0].text;
}

const section = (summary, id) => new RegExp(`<recorded id="${id}">[^]*?</recorded>`).exec(summary)?.[0];
const withLog = (text) => `${summaryText()}\n\n<log>\n${text}\n! It lasts: ${text}\n</log>`;

test.each(["default", "instant", "extractive", "native", "project-state"])("hands off in %s", async (preset) => {
	const { bed, pi } = await start(preset);
	await pi.command("/smart-compaction pin Speak Welsh.");
	await pi.prompt("The very last request.");
	const before = (await pi.send({ type: "get_messages" })).messages;
	const asked = bed.provider.requestsOf("agent").length;

	const { from, to, answer } = await handOff(pi, "Fix the lexer");

	expect(answer).toContain("Handed off");
	expect(readEntries(to).filter(({ type }) => type === "message")).toEqual([]);
	expect(pi.eventsOf(({ method }) => method === "set_editor_text").map(({ text }) => text)).toEqual(["Fix the lexer"]);
	expect(bed.provider.requestsOf("agent")).toHaveLength(asked);
	expect(readFileSync(to, "utf8")).not.toMatch(/kept-from-models|retracted-4411/);
	expect((await pi.stats()).cost).toBe(0);
	expect(await pi.command("/smart-compaction show")).toContain("Speak Welsh.");
	await compactAgain(bed, pi);
	await pi.prompt("Afterwards.");
	expect(bed.provider.lastRequest("agent").text).toContain("Speak Welsh.");
	expect(bed.provider.lastRequest("agent").tools.length).toBeGreaterThan(0);
	expect(pi.extensionErrors).toEqual([]);
	await pi.send({ type: "switch_session", sessionPath: from });
	expect((await pi.send({ type: "get_messages" })).messages).toEqual(before);
});

test("reads the warm cache, with the goal as the focus, and keeps the model and thinking level", async () => {
	const { bed, pi } = await start();
	await pi.setModel("other", "helper");
	await pi.send({ type: "set_thinking_level", level: "low" });
	await pi.prompt("Warm it.");
	const { to } = await handOff(pi, "Port the tokenizer");

	const request = bed.provider.lastRequest("summary");
	expect(request.lastText).toMatch(/Cover the whole conversation.*Port the tokenizer/s);
	expect(request.usage.cacheRead).toBeGreaterThan(25_000);
	expect(await pi.state()).toMatchObject({ model: { id: "helper" }, thinkingLevel: "low" });

	const plain = await bed.print(["Hello."], { session: to, extension: false });
	expect(plain.exitCode).toBe(0);
	expect(bed.provider.lastRequest("agent").text).toContain(RULE);
});

test("later checkpoints carry the same as without a handoff, though every earlier file is gone", async () => {
	const summaries = [];
	for (const handsOff of [false, true]) {
		const { bed, pi } = await start();
		const step = async () => (handsOff ? rmSync((await handOff(pi)).from) : pi.compact());
		bed.provider.summary.queue(...["Lexer begun", "Parser begun", "Linker begun", "Loader begun"].map(withLog));
		await pi.compact();
		pi.answer(({ prefill }) =>
			prefill.replaceAll("Lexer begun", "Lexer rewritten").replace("without asking", "on Fridays"),
		);
		await pi.command("/smart-compaction edit");
		for (const round of [1, 2]) {
			bed.provider.agent.queue(`Reply ${round}. `.repeat(600), "Noted. ".repeat(400));
			await pi.prompt(`Request number ${round}.`);
			await pi.prompt(`Remark number ${round}.`);
			await step();
		}
		summaries.push(await compactAgain(bed, pi));
	}
	const [plain, handed] = summaries.map((summary) => summary.replace(/\d\d:\d\d/g, ""));
	for (const id of ["files", "working-state"]) expect(section(handed, id)).toBe(section(plain, id) ?? "missing");
	expect(section(handed, "log")).toMatch(/log-1.*Lexer rewritten.*log-2.*Parser.*log-4.*Loader/s);
	for (const text of ["hooks on Fridays", "Request number 1.", "Remark number 2.", "Noted."])
		expect(handed).toContain(text);
	expect(handed).not.toMatch(/Lexer begun|without asking/);
});

test("the project state goes on", async () => {
	const { bed, pi } = await start("project-state");
	bed.provider.state.queue(JSON.stringify({ edits: [{ op: "add", kind: "fact", text: "The port is 54329." }] }));
	await pi.prompt("Note the port.");
	rmSync((await handOff(pi)).from);
	expect(await pi.command("/smart-compaction show")).toContain("54329");
	bed.provider.state.always(JSON.stringify({ edits: [] }));
	expect(await compactAgain(bed, pi)).toContain("54329");
});

test("edit works on the first checkpoint; undo and redo stop at it", async () => {
	const { bed, pi } = await start();
	bed.provider.summary.queue(withLog("Lexer begun"));
	await handOff(pi);
	expect((await handOff(pi)).answer).toContain("no messages to hand off");
	pi.answer(({ prefill }) => prefill.replaceAll("Lexer begun", "Lexer rewritten"));
	await pi.command("/smart-compaction edit");
	expect(await pi.command("/smart-compaction redo")).toContain("came with a handoff");
	expect(await compactAgain(bed, pi)).toContain("Lexer rewritten");
	expect(await pi.command("/smart-compaction redo")).toContain("written again");
	for (let count = 0; count < 3; count++) expect(await pi.command("/smart-compaction undo")).not.toContain("handoff");
	expect(await pi.command("/smart-compaction undo")).toContain("came with a handoff");
	expect(await pi.command("/smart-compaction show")).toContain("Lexer begun");
});

test("recall reaches through handoffs and a fork, and says what is gone", async () => {
	const { bed, pi } = await start();
	const first = await handOff(pi);
	bed.provider.agent.queue({ thinking: "The numbat comes next.", text: "Yes." });
	await pi.prompt("Second session.");
	const second = await handOff(pi);
	await pi.prompt("Third session.");
	await pi.prompt("To be forked.");
	await pi.send({ type: "fork", entryId: (await pi.entries()).findLast(({ message }) => message?.role === "user").id });

	const hits = await recall(bed, pi, { query: "wombat checksum" });
	expect(hits).toContain("7f3a91");
	expect(await recall(bed, pi, { id: /^id (\w+)/m.exec(hits)[1] })).toContain("7f3a91");
	expect(await pi.command("/smart-compaction recall numbat")).toContain("comes next");
	expect(await pi.command("/smart-compaction recall kept-from-models retracted-4411")).not.toMatch(/kept-from|4411/);

	rmSync(second.from);
	expect(await pi.command("/smart-compaction recall wombat")).toMatch(/7f3a91.*Out of reach/s);
	expect(await pi.command("/smart-compaction recall numbat")).toContain("No match");
	rmSync(first.from);
	expect(await recall(bed, pi, { query: "wombat" })).toMatch(new RegExp(`No match[^]*${first.from}`));
	expect(await recall(bed, pi, { query: "deploy hooks" })).toContain(RULE);
});

test("after a failure, an abort, a new message or a veto, the user is where they were", async () => {
	const veto = 'export default (pi) => pi.on("session_before_switch", () => ({ cancel: true }));';
	const { bed, pi } = await start("instant", { before: [veto] });
	const stays = async (outcome, text) => {
		const { from, to, answer } = await outcome;
		expect([to, answer]).toEqual([from, expect.stringContaining(text)]);
		expect(await pi.compactions()).toEqual([]);
		return globSync("**/*.jsonl*", { cwd: bed.agentPath("sessions") }).length;
	};
	for (const [act, text] of [
		[() => pi.abort(), "Cancelled"],
		[() => pi.prompt("One more thing."), "changed meanwhile"],
	]) {
		const held = hold(summaryText());
		bed.provider.summary.queue(held);
		const outcome = handOff(pi);
		await held.request;
		await act();
		held.release();
		expect(await stays(outcome, text)).toBe(1);
	}
	expect(await stays(handOff(pi), "stopped the switch")).toBe(2);
	bed.provider.summary.queue(...Array(8).fill(httpError(401)));
	expect(await stays(handOff(pi), "401")).toBe(2);
});

test("refuses before paying when there is no session file", async () => {
	const bed = await createBed();
	const pi = await bed.rpc({ inMemory: true });
	await pi.prompt("Hello.");
	expect(await pi.command("/smart-compaction handoff")).toContain("has no file");
	expect(bed.provider.requests).toHaveLength(1);
});

test("the new file is a small part of the old", async () => {
	const { pi } = await start("instant", { model: { contextWindow: 1_000_000 } }, 600_000);
	const { from, to } = await handOff(pi);
	expect(statSync(to).size / statSync(from).size).toBeLessThan(0.15);
});
