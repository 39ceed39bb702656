import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { spawnPi } from "../../bed/drivers/launch.ts";
import { bill, callTool, createBed, emit, generateSession, hold, httpError, summaryText } from "../../bed/index.ts";

const PREPARED = `${summaryText({ goal: "PREPARED AHEAD" })}\n<log>\nTHE LOGGED LINE\n</log>`;
const SETTINGS = { preset: "instant", prepareAtTokens: 50_000 };
const CONFIG = "pi-compaction.config.mjs";

const dataOf = (entries, type) => entries.filter(({ customType }) => customType === type).map(({ data }) => data);
const fatesIn = (entries) => dataOf(entries, "pi-compaction-draft-fate");
const fates = async (pi) => fatesIn(await pi.entries()).map(({ fate }) => fate);
const status = (pi) => pi.command("/smart-compaction");
const isReady = (pi) =>
	vi.waitFor(async () => expect(await status(pi)).toContain("a draft is ready"), { timeout: 30_000 });
const configWith = (apply) => ({
	[CONFIG]: `export default { plugins: { mine: { use: { name: "mine", apply(hooks) { ${apply} } } } } };`,
});

async function open(options = {}) {
	const bed = await createBed({ smartCompaction: SETTINGS, ...options });
	bed.provider.summary.always(PREPARED);
	return { bed, sent: () => bed.provider.requestsOf("summary") };
}

/** A draft is ready, and the agent is idle. */
async function ready(options = {}, prepare = (_bed) => undefined) {
	const { bed, sent } = await open(options);
	const pi = await bed.sdk({ session: prepare(bed) ?? bed.generate({ tokens: 45_000 }), ui: true });
	await pi.prompt("A short question");
	await isReady(pi);
	return { bed, pi, sent };
}

describe("a stored draft", () => {
	test.each([
		["a restart", (pi) => pi.restart()],
		["/reload", (pi) => pi.session.reload().then(() => pi)],
		[
			"disable and enable",
			async (pi) => {
				await pi.command("/smart-compaction disable");
				await pi.prompt("Meanwhile");
				await pi.command("/smart-compaction enable");
				return pi;
			},
		],
	])("is used after %s", async (_case, act) => {
		const { bed, pi: first, sent } = await ready();
		expect(await fates(first)).toEqual([]);
		const pi = await act(first);
		await pi.prompt("Good morning");

		expect(bed.provider.lastRequest("agent").text).toMatch(/PREPARED AHEAD.*THE LOGGED LINE.*A short question/s);
		expect(sent()).toHaveLength(1);
		const [{ details }] = await pi.compactions();
		expect(details.pipeline.usage.cost.total).toBeGreaterThan(0);
		expect(fatesIn(await pi.entries())).toMatchObject([
			{ v: 1, fate: "used", cost: details.pipeline.usage.cost.total },
		]);
		expect(await status(await pi.restart())).not.toContain("a draft is ready");
	});

	test.each([
		["instant", {}],
		[
			"project-state's plugins",
			{
				[CONFIG]: `export default { plugins: { "user-words": false, "short-replies": false, log: false, "kept-messages": { use: "builtin:kept-messages" },
					"cache-shared": { use: "builtin:cache-shared", before: "cached-conversation" }, "six-sections": false } };`,
			},
		],
	])("gives the checkpoint that the running Pi would have, under %s", async (_case, agentFiles) => {
		const { bed, pi } = await ready({ agentFiles }, (own) => {
			own.provider.summary.always(({ text }) => {
				const id = /^\[(?:[^\]]*· )?(\w{8})\b/m.exec(text.slice(text.lastIndexOf("One more thing.")))?.[1];
				const summary = text.includes("<log>") ? PREPARED : summaryText();
				return `${summary}\n<keep-user-messages>${id}</keep-user-messages>`;
			});
			const session = own.session();
			for (let n = 0; n < 70; n++) {
				session.user(`Rule ${n}, see https://example.com/${n}. ${`Take care of part ${n}. `.repeat(110)}`);
				session.assistant("Noted.");
			}
			return session;
		});
		const copy = bed.agentPath("copy.jsonl");
		writeFileSync(copy, readFileSync(pi.sessionFile));
		const checkpointOf = async (one) => {
			const { summary, firstKeptEntryId, details } = await one.compact();
			await one.close();
			const { durationMs: _ms, pipeline, ...rest } = details;
			const steps = pipeline.trace.map(({ hook, plugin }) => `${hook} ${plugin}`);
			return {
				summary,
				firstKeptEntryId,
				...rest,
				state: pipeline.state,
				usage: pipeline.usage,
				steps: new Set(steps),
			};
		};
		const live = await checkpointOf(pi);
		expect(live.wordsInForce?.ids ?? live.selfCompact.ledger.kept).not.toEqual([]);
		expect(JSON.stringify(await bed.read(copy))).toContain("pi-compaction:Set");
		expect(await checkpointOf(await bed.sdk({ session: copy, ui: true }))).toEqual(live);
	});

	test("holds no message, no instructions and no secret", async () => {
		const token = `ghp_${"a1B2c3D4e5".repeat(3)}a1B2c3`;
		const smartCompaction = { ...SETTINGS, instructions: "PRIVATE FOCUS" };
		const { pi } = await ready({ smartCompaction }, (bed) => {
			const session = bed
				.session()
				.user(`UNIQUE WORDS ${token} https://example.com/f?X-Amz-Signature=${"0f".repeat(32)}`);
			return generateSession({ tokens: 45_000 }, session.assistant("Noted."));
		});
		const stored = JSON.stringify(dataOf(await pi.entries(), "pi-compaction-draft"));
		expect(stored).toContain("THE LOGGED LINE");
		expect(stored).not.toMatch(/UNIQUE WORDS|PRIVATE FOCUS|a1B2c3|0f0f0f/);
		expect(stored.length).toBeLessThan(15_000);
	});

	test("keeps its cut under settings that would move it", async () => {
		const { bed, pi: first, sent } = await ready();
		const [{ firstKeptEntryId }] = dataOf(await first.entries(), "pi-compaction-draft");
		await first.command("/smart-compaction prepare-at 20k");
		const pi = await first.restart();
		expect(await pi.compact()).toMatchObject({ firstKeptEntryId });
		expect(sent()).toHaveLength(1);
		expect(bed.provider.requests.at(-1).kind).toBe("summary");
	});

	const settings = (changes) => (bed) =>
		bed.write(bed.agentPath("smart-compaction.json"), JSON.stringify({ ...SETTINGS, ...changes }));
	const damage = (change) => (_bed, file) => {
		const entries = readFileSync(file, "utf8").trim().split("\n").map(JSON.parse);
		change(dataOf(entries, "pi-compaction-draft")[0]);
		writeFileSync(file, entries.map((entry) => `${JSON.stringify(entry)}\r\n`).join(""));
	};
	test.each([
		["another preset", settings({ preset: "default" }), ["outdated"]],
		["other instructions", settings({ instructions: "Mind the tests." }), ["outdated"]],
		["a new plugin", (bed) => bed.write(bed.agentPath(CONFIG), configWith("")[CONFIG]), ["outdated"]],
		["a newer format", damage((data) => Object.assign(data, { v: 2 })), []],
		["no text", damage((data) => Object.assign(data, { draft: null })), []],
		["an unknown cut", damage((data) => Object.assign(data, { firstKeptEntryId: "none" })), ["outdated"]],
		["a damaged trace", damage((data) => Object.assign(data.journal, { steps: 3 })), ["outdated"]],
	])("is not used with %s", async (_case, change, expected) => {
		const { bed, pi: first } = await ready();
		await first.close();
		change(bed, first.sessionFile);
		bed.provider.summary.always(PREPARED.replace("PREPARED AHEAD", "WRITTEN ANEW"));
		const pi = await bed.sdk({ session: first.sessionFile, ui: true });
		expect((await pi.compact()).summary).toContain("WRITTEN ANEW");
		expect(await fates(pi)).toEqual(expected);
		expect(pi.extensionErrors).toEqual([]);
	});

	test("that /tree outdated does not come back with its branch", async () => {
		const { pi } = await ready();
		const leaf = pi.session.sessionManager.getLeafId();
		await pi.session.navigateTree(pi.session.getUserMessagesForForking().at(-1).entryId);
		await pi.session.navigateTree(leaf);
		await pi.command("/smart-compaction pin Keeps the leaf here.");
		const next = await pi.restart();
		expect(await status(next)).not.toContain("a draft is ready");
		expect(await fates(next)).toEqual(["outdated"]);
	});

	test("brings back a plugin's Map, and is not stored with what would not come back", async () => {
		const holding = (value) => ({
			agentFiles: configWith(`
				hooks.summarize.after((draft) => ({ ...draft, data: { ...draft.data, mine: ${value} } }));
				hooks.section({ id: "mine", title: "Mine" }, (run) => [...run.draft.data.mine.get("a")].join(" AND "));`),
		});
		const { pi: first } = await ready(holding(`new Map([["a", new Set(["ONE", "TWO"])]])`));
		const pi = await first.restart();
		expect((await pi.compact()).summary).toContain("ONE AND TWO");
		await pi.close();

		const { pi: other, sent } = await ready(holding(`{ get: () => ["ONE", "TWO"] }`));
		await other.waitForNotification(/will not outlive this Pi/);
		expect((await other.compact()).summary).toContain("ONE AND TWO");
		expect(sent()).toHaveLength(1);
	});
});

test("a draft does nothing until the agent's request has been handed to the provider", async () => {
	const agentFiles = configWith(`
		let requests = 0;
		hooks.connect.tap((pi) => void pi.on("before_provider_request", () => void requests++));
		hooks.collect.before((_span, run) => run.record({ requests }));`);
	const { bed } = await open({ agentFiles });
	const pi = await bed.sdk({ session: bed.generate({ tokens: 60_000 }), ui: true });
	bed.provider.agent.queue(emit(100), () => isReady(pi).then(() => emit(100)));
	await pi.prompt("Work");
	expect(await pi.compactions()).toMatchObject([{ details: { requests: 2, cachedRequest: { used: true } } }]);
});

describe("the session records", () => {
	test.each([
		["aborted", { hang: true }, (pi) => pi.close()],
		["failed", httpError(401), (pi) => pi.waitForNotification(/No checkpoint could be prepared/)],
	])("the fate %s", async (fate, reply, act) => {
		const { bed } = await open();
		bed.provider.summary.always(reply);
		const pi = await bed.sdk({ session: bed.generate({ tokens: 45_000 }), ui: true });
		await pi.prompt("A short question");
		await bed.provider.waitForRequest("summary");
		await act(pi);
		expect(fatesIn(await pi.entries())).toMatchObject([{ v: 1, fate, cost: 0 }]);
	});

	test("how long a compaction was waited for, without the time in the background", async () => {
		const { bed, pi } = await ready(
			{},
			(own) => own.provider.summary.always({ text: PREPARED, delayMs: 1000 }) && undefined,
		);
		const ahead = (await pi.compact()).details.pipeline;
		expect(ahead.durationMs - ahead.waitedMs).toBeGreaterThan(900);
		await pi.command("/smart-compaction prepare-at auto");
		bed.provider.agent.queue(emit(60_000), emit(60_000));
		await pi.prompt("More");
		expect((await pi.compact()).details.pipeline.waitedMs).toBeGreaterThanOrEqual(1000);
		expect(await fates(pi)).toEqual(["used"]);
	});
});

describe("pi -p", () => {
	test("buys one summary on a resumed session, uses it, and costs less than Pi alone", async () => {
		const { bed, sent } = await open();
		bed.provider.summary.always({ text: PREPARED, delayMs: 500 });
		const script = async (extension) => {
			const [session, from] = [bed.sessionFile(bed.generate({ tokens: 100_000 })), bed.provider.requests.length];
			const runs = [];
			for (let n = 0; n < 3; n++) {
				bed.provider.expireCache();
				runs.push(await bed.print([`Step ${n}`], { session, extension }));
			}
			return { runs, cost: bill(bed.provider.requests.slice(from)) };
		};
		const { runs, cost } = await script(undefined);
		expect(runs).toMatchObject([
			{ exitCode: 0, stdout: "Done.\n", stderr: expect.stringMatching(/^Waiting up to two minutes/), compactions: [] },
			{ stderr: "", compactions: [{ details: { cachedRequest: { used: true } } }] },
			{ stderr: "", compactions: [{}] },
		]);
		expect(sent()).toHaveLength(1);
		expect(cost).toBeLessThan((await script(false)).cost);
	});

	test("gives way to a run that opens the session during its wait, whose turn stays on the branch", async () => {
		const { bed } = await open();
		const draft = hold(PREPARED);
		bed.provider.summary.queue(draft);
		const session = bed.sessionFile(bed.generate({ tokens: 60_000 }));
		const first = bed.print(["One"], { session, json: true });
		await draft.request;
		bed.provider.agent.queue({ text: "THE SECOND ANSWER", delayMs: 1000 });
		await bed.print(["Two"], { session, extension: false });
		draft.release();
		const { exitCode, stdout } = await first;
		expect([exitCode, JSON.parse(stdout.trim().split("\n").at(-1)).type]).toEqual([0, expect.any(String)]);
		await bed.print(["Three"], { session, extension: false });
		expect(bed.provider.lastRequest("agent").text.includes("THE SECOND ANSWER")).toBe(true);
	});

	test("never waits on a new session", async () => {
		const { bed } = await open();
		bed.provider.summary.always({ hang: true });
		const onceDrafting = () => bed.provider.waitForRequest("summary").then(() => "Done.");
		bed.provider.agent.queue(...Array(5).fill(emit(42_000)), onceDrafting);
		const run = await bed.print(["Work"]);
		expect(run).toMatchObject({ exitCode: 0, stderr: "", stdout: "Done.\n" });
		expect(fatesIn(run.entries)).toMatchObject([{ fate: "aborted" }]);
	});

	test("starts no more drafts after one timeout, though the terminal does", async () => {
		const hurry = `export default () => {
			const real = setTimeout;
			globalThis.setTimeout = (call, ms, ...rest) => real(call, ms === 120000 ? 1500 : ms, ...rest);
		};`;
		const { bed, sent } = await open({ before: [hurry] });
		bed.provider.summary.always({ hang: true });
		const session = bed.sessionFile(bed.generate({ tokens: 60_000 }));
		const first = await bed.print(["One"], { session, json: true });
		expect(first).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("will start no more drafts") });
		expect(fatesIn(first.entries)).toMatchObject([{ fate: "aborted" }]);
		const before = sent().length;
		bed.provider.agent.queue(emit(100), emit(100));
		expect(await bed.print(["Two"], { session })).toMatchObject({ exitCode: 0, stderr: "" });
		expect(sent()).toHaveLength(before);
		await (await bed.rpc({ session })).prompt("Three");
		await bed.provider.waitForRequest("summary", before + 1);
	});

	test("does not pay for the same failure in each run", async () => {
		const { bed, sent } = await open();
		bed.provider.summary.always("Not six sections");
		const session = bed.sessionFile(bed.generate({ tokens: 60_000 }));
		const first = await bed.print(["One"], { session });
		expect(first).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("No checkpoint could be prepared") });
		expect(fatesIn(first.entries)[0].cost).toBeGreaterThan(0);
		const before = sent().length;
		expect(await bed.print(["Two"], { session })).toMatchObject({ stderr: "" });
		expect(sent()).toHaveLength(before);
	});

	test.each([
		["while it waits, with its answer out", "Done.", "Done.\n"],
		["during the run", { hang: true }, ""],
	])("ends at once on SIGTERM %s", async (_case, reply, answer) => {
		const { bed } = await open();
		bed.provider.summary.always({ hang: true });
		bed.provider.agent.queue(emit(100), reply);
		const running = spawnPi(bed.launch({ session: bed.generate({ tokens: 60_000 }) }), ["--print", "Work"]);
		running.child.stdin.end();
		let stdout = "";
		running.child.stdout.on("data", (chunk) => {
			stdout += chunk;
		});
		await bed.provider.waitForRequest("summary");
		await vi.waitFor(() => expect([stdout, running.stderr.includes("Waiting")]).toEqual([answer, !!answer]), 30_000);
		running.child.kill("SIGTERM");
		expect(await Promise.race([running.exited.then(() => "ended"), sleep(15_000)])).toBe("ended");
	});
});

test("Pi stops warming a context once the draft that replaces it is ready", async () => {
	const { bed } = await open({
		settings: { cacheWarming: "idle" },
		model: { promptCache: { short: 11 }, cost: { input: 50, output: 50, cacheRead: 1, cacheWrite: 60 } },
	});
	const draft = hold(PREPARED);
	bed.provider.summary.queue(draft);
	const pi = await bed.sdk({ session: bed.generate({ tokens: 45_000 }), ui: true });
	await pi.prompt("A short question");
	await bed.provider.waitForRequest("agent", 2);
	draft.release();
	await vi.waitFor(() => expect(pi.session.cacheWarmingStatus.reason).toBe("stopped by extension"), 20_000);
});

describe("a reusable section", () => {
	const agentFiles = configWith(`
		const calls = { slow: 0, quick: 0 };
		hooks.section({ id: "slow", title: "Slow", reusable: true }, () => "SLOW CALL " + ++calls.slow);
		hooks.section({ id: "quick", title: "Quick" }, () => "QUICK CALL " + ++calls.quick);`);
	const options = { agentFiles, git: true, files: { "a.txt": "a\n" } };

	test("is as of the draft, and the pins and other sections as of the commit", async () => {
		const { bed, pi } = await ready(options);
		bed.write("later.txt", "b\n");
		await pi.command("/smart-compaction pin A LATE RULE");
		const { summary } = await pi.compact();
		for (const text of ["SLOW CALL 1", "QUICK CALL 1", "A LATE RULE", "worktree is clean"])
			expect(summary).toContain(text);
		expect(summary).not.toContain("from before");
	});

	test("says so if a tool has run since", async () => {
		const { bed } = await open(options);
		const pi = await bed.sdk({ session: bed.generate({ tokens: 60_000 }), ui: true });
		const onceReady = () => isReady(pi).then(() => callTool("write", { path: "later.txt", content: "b\n" }));
		bed.provider.agent.queue(emit(100), onceReady);
		await pi.prompt("Work");
		const [{ summary }] = await pi.compactions();
		expect(summary).toMatch(/## Uncommitted files \(from before the latest tool calls\)\n.*worktree is clean/);
		expect(summary).toContain("## Quick\n");
	});

	const later = (pi) => {
		vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 31_000 });
		return pi;
	};
	test.each([
		["30 seconds", later],
		["a restart", (pi) => pi.restart()],
		["a change of model", (pi) => pi.setModel("other", "helper").then(() => pi)],
	])("is written anew after %s", async (_case, act) => {
		const { bed, pi, sent } = await ready(options);
		bed.write("later.txt", "b\n");
		const { summary } = await (await act(pi)).compact().finally(() => vi.useRealTimers());
		expect(summary).toContain("later.txt");
		expect(sent()).toHaveLength(1);
	});

	test("is written anew if others have taken its room", async () => {
		const { pi } = await ready({
			agentFiles: configWith(`
				hooks.section({ id: "first", title: "First", rank: 45, needs: () => 1e6 }, (_run, room) => "x".repeat(room - 3000));
				hooks.section({ id: "slow", title: "Slow", rank: 46, needs: () => 1e6, reusable: true },
					(_run, room) => "y".repeat(room - 3) + "END");`),
		});
		expect((await pi.compact()).summary).toMatch(/\ny{1,3000}END\n/);
	});

	test("that failed is tried again, without a warning", async () => {
		const { pi } = await ready({
			agentFiles: configWith(`let calls = 0;
				hooks.section({ id: "slow", title: "Slow", reusable: true }, () => { if (!calls++) throw new Error("busy"); return "MENDED"; });`),
		});
		expect((await pi.compact()).summary).toContain("MENDED");
		expect(JSON.stringify(pi.notifications)).not.toContain("busy");
	});
});
