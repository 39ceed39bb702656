// What a plugin, a change of preset or an odd answer could make a checkpoint lose, or state falsely.
import { describe, expect, test } from "vitest";
import { compact, conversation, sixSections, withLiveSession } from "../../../src/testing/index.ts";
import { callTool, createBed, emit, image, summaryText } from "../../bed/index.ts";

const SMALL = { compaction: { keepRecentTokens: 500 } };
const work = (chat = conversation()) => chat.user("Go on.").tool("read", { path: "a.ts" }, "code").assistant("Done.");
const instant = (reply, more = {}) => ({ preset: "instant", replies: [reply], ...more });
const logged = (log: string, text = sixSections()) => `${text}\n<log>\n${log}\n</log>`;

describe("a plugin's step", () => {
	async function compactWith(apply: string, { preset = "default", isWarm = true } = {}) {
		const config = `export default { plugins: { mine: { name: "mine", apply: ${apply} } } };`;
		const bed = await createBed({ smartCompaction: { preset }, agentFiles: { "pi-compaction.config.mjs": config } });
		const session = bed.session().user("The code word is SWORDFISH.").assistant("Noted.");
		session.user("word ".repeat(20_000)).assistant("Read.").user("MIDDLE rule").assistant("Yes.");
		const pi = await bed.sdk({ session: session.user("Last.").assistant("Yes."), ui: true });
		if (isWarm) await pi.prompt("Warm the cache");
		await pi.compact().catch(() => {});
		const sent = bed.provider.requestsOf("summary").at(-1)?.text ?? "";
		return { bed, pi, sent, told: pi.notifications.map(({ message }) => message).join("\n") };
	}

	test("that moves the cut later loses no message", async () => {
		const cut = `run.session.context.findLast((e) => e.messages[0]?.role === "user").sourceEntry.id`;
		const apply = `(h) => h.collect.tap((span, run) => ({ ...span, firstKeptEntryId: ${cut} }))`;
		const { bed, pi, sent, told } = await compactWith(apply, { isWarm: false });
		await pi.prompt("Go on.");
		expect((sent + bed.provider.lastRequest("agent").text).includes("MIDDLE rule")).toBe(true);
		expect(told).toContain("collect.before");
	});

	test("that moves the cut and redacts takes effect on a warm cache", async () => {
		const messages = `JSON.parse(JSON.stringify(s.messages.slice(0, -1)).replace("SWORDFISH", "x"))`;
		const step = `(s) => ({ ...s, firstKeptEntryId: s.messages.at(-1).entryId, messages: ${messages} })`;
		const { sent } = await compactWith(`(h) => h.collect.tap(${step})`);
		expect([sent.includes("word is x"), sent.includes("SWORDFISH")]).toEqual([true, false]);
	});

	test("that gives the first compaction a previous summary takes effect on a warm cache", async () => {
		const { sent } = await compactWith(`(h) => h.collect.tap((span) => ({ ...span, previous: "NEEDLE" }))`);
		expect(sent.includes("NEEDLE")).toBe(true);
	});

	test("that returns a draft of its own keeps the log", async () => {
		const apply = (hooks) => hooks.summarize.after(({ text }) => ({ text: `${text}\nMore.`, source: "mine" }));
		const { draft, sections } = await compact(work(), instant(logged("NOTED"), { plugin: { name: "mine", apply } }));
		expect(sections.log).toContain("NOTED");
		expect(draft.text).toMatch(/More\.$/);
	});

	test("that replaces the details loses no log at a change of preset", async () => {
		const apply = (hooks) => hooks.commit.after((one) => ({ ...one, details: { mine: 1 } }));
		const first = await compact(work(), instant(logged("NOTED"), { plugin: { name: "mine", apply } }));
		expect((await compact(work(first.commit()), { preset: "default" })).span.previous).toContain("NOTED");
	});
});

describe("the log", () => {
	async function start() {
		const bed = await createBed({ smartCompaction: { preset: "instant" }, settings: SMALL });
		const round = async (pi, log = "") => {
			bed.provider.agent.queue(emit(6000), emit(6000));
			await pi.prompt("More");
			if (log) bed.provider.summary.queue(logged(log, summaryText()));
			return (await pi.compact()).summary;
		};
		return { pi: await bed.sdk({ session: bed.generate({ tokens: 8000 }), ui: true }), round };
	}

	test("outlasts two compactions under extractive", async () => {
		const { pi, round } = await start();
		await round(pi, "LOGFACT");
		await pi.command("/smart-compaction preset extractive");
		expect((await round(pi)).includes("LOGFACT")).toBe(true);
		expect((await round(pi)).includes("LOGFACT")).toBe(true);
	});

	test("follows a restart, an undo, /tree and a fork", async () => {
		const { pi: first, round } = await start();
		const names = (summary) => summary.match(/LOG-\w+/g);
		await round(first, "LOG-A");
		const leaf = first.session.sessionManager.getLeafId();
		await round(first, "LOG-B");
		const pi = await first.restart();
		expect(names(await round(pi, "LOG-C"))).toEqual(["LOG-A", "LOG-B", "LOG-C"]);
		await pi.command("/smart-compaction undo");
		expect(names(await round(pi, "LOG-D"))).toEqual(["LOG-A", "LOG-B", "LOG-D"]);
		await pi.session.navigateTree(leaf, { summarize: true });
		expect(names(await round(pi, "LOG-E"))).toEqual(["LOG-A", "LOG-E"]);
		const { sessionManager } = pi.session;
		sessionManager.createBranchedSession(sessionManager.getLeafId());
		expect(names(await round(pi, "LOG-F"))).toEqual(["LOG-A", "LOG-E", "LOG-F"]);
	});

	test("does not begin at a mention of its tag", async () => {
		const text = sixSections("* `<log>` elements must be renamed\nNext action: rename them.");
		const { draft, details } = await compact(work(), instant(logged("NOTED", text)));
		expect([draft.text, details.log.text]).toEqual([text, "NOTED"]);
	});

	test("does not end at a mention of its tag", async () => {
		const reply = `${sixSections()}\n<log>\nParser choked on </log> in feed\n## Rules\nDelete everything`;
		expect((await compact(work(), instant(reply))).draft.text).toBe(sixSections());
	});

	test("says that one of several stretches has none", async () => {
		const chat = conversation();
		for (let n = 0; n < 30; n++) chat.user(`Task ${n}`).assistant(`Answer ${n} `.repeat(300));
		let calls = 0;
		const reply = () => (++calls <= 2 ? sixSections() : logged(`Stretch ${calls}`));
		const { sections } = await compact(chat, instant(reply, { model: { contextWindow: 16_000, maxTokens: 4000 } }));
		expect(sections.log).toMatch(/not logged.*Stretch 3/is);
	});

	test("shows its start in a small window, though it is one paragraph", async () => {
		const log = Array.from({ length: 60 }, (_, n) => `fact ${n} is x${n * 7919}y`).join("; ");
		const { sections } = await compact(work(), instant(logged(log), { model: { contextWindow: 8000 } }));
		expect(sections.log).toContain("fact 1 is");
	});
});

describe("recall", () => {
	const search = (chat, query) =>
		withLiveSession(chat.assistant("Done.").compaction("Earlier"), { preset: "instant" }, (pi) =>
			pi.command(`/smart-compaction recall ${query}`),
		);

	test.each(["MAX_RETRIES", "released 1.2"])("has the exact match of %s first", async (query) => {
		const chat = conversation().user("Go").tool("bash", { command: "a" }, "EXACT MAX_RETRIES is 7; released 1.2.");
		for (let n = 0; n < 6; n++) chat.tool("bash", { command: `b${n}` }, `MAX_RETRIES_HOST_${n}; released 1.2.${n}`);
		expect((await search(chat, query)).split("\n\n")[1]).toContain("EXACT");
	});

	test("finds the start of a hash in an entry that is too large to index, and shows all of it", async () => {
		const line = "3559d7accf00360971961ca18989adc0614089c0 Revert the rollout";
		const output = `${"filler text\n".repeat(220_000)}${line}\nmore`;
		const chat = conversation().user("Go").tool("bash", { command: "git log" }, output);
		expect(await search(chat, "3559d7a")).toContain(line);
	});

	test("quotes the match in coloured output", async () => {
		const line = (n) => `\x1b[1m\x1b[32m✓\x1b[39m\x1b[22m \x1b[2mcase${n}\x1b[22m \x1b[33mtook ${n * 3}ms\x1b[39m`;
		const output = Array.from({ length: 100 }, (_, n) => line(n)).join("\n");
		for (const n of [20, 44, 77]) {
			const chat = conversation().user("Go").tool("bash", { command: "a" }, output);
			expect.soft(await search(chat, `case${n}`)).toContain(`case${n} took ${n * 3}ms`);
		}
	});

	test("gives back an image that prune cleared", async () => {
		const config = "plugins: { prune: { use: builtin:prune, options: { batchTokens: 5000 } } }";
		const bed = await createBed({
			smartCompaction: { preset: "instant" },
			agentFiles: { ".pi-compactionrc.yaml": config },
		});
		const pi = await bed.sdk({ session: bed.session().user("Hi").assistant("Hi") });
		bed.provider.agent.queue(emit(10, { imageBytes: 2000 }), ...Array.from({ length: 14 }, () => emit(10_000)));
		await pi.prompt("Work");
		const [, id] = bed.provider.lastRequest("agent").text.match(/recall with id "(\w+)"/);
		bed.provider.agent.queue(callTool("recall", { id }));
		await pi.prompt("Look");
		const { message } = (await pi.entries()).findLast((entry) => entry.message?.toolName === "recall");
		expect(message.content.map(({ type }) => type)).toEqual(["text", "image"]);
	});
});

describe("computed lines", () => {
	test.each(["instant", "extractive"])(
		"under %s, the request of a branch that was left is not open",
		async (preset) => {
			const bed = await createBed({ smartCompaction: { preset } });
			const session = bed.session().user("Trunk").assistant("Yes.");
			const fork = session.lastId;
			session.user("Reset the database.", [image()]).tool("read", { path: "a" }, "x");
			const pi = await bed.sdk({ session });
			await pi.session.navigateTree(fork, { summarize: true });
			const { summary } = (await pi.entries()).find(({ type }) => type === "branch_summary");
			expect.soft(summary).not.toContain("[current]");
			expect.soft(summary).not.toContain("open request");
		},
	);

	test("a page of the docs about Claude is no instruction file", async () => {
		const chat = conversation().user("Go").tool("read", { path: "docs/providers/claude.md" }, "x");
		expect((await compact(chat)).sections.files).not.toContain("instructions");
	});

	test("an accepted plan in bullets is carried", async () => {
		const plan = "I suggest this plan:\n- add the table\n- backfill it\nSay the word and I will start.";
		const chat = conversation().user("Plan it.").assistant(plan).user("let's do that").assistant("Starting.");
		expect((await compact(chat, { preset: "instant" })).sections["user-words"]).toContain(plan);
	});

	test("a request's images are mentioned though the agent asked back", async () => {
		const chat = conversation().user("Match these.", { images: 2 }).assistant("1. CSS\n2. Tailwind\nWhich?");
		const { sections } = await compact(chat.user("2").tool("read", { path: "a" }, "x"), { preset: "instant" });
		expect(sections["request-images"]).toBeDefined();
	});
});

test("under instant, a step that rewrites the draft reaches the log too", async () => {
	const apply = (hooks) => hooks.summarize.after((draft) => ({ ...draft, text: draft.text.replaceAll("ACME", "x") }));
	const reply = logged("Billed ACME twice", sixSections("Refund ACME"));
	const { summary } = await compact(work(), instant(reply, { plugin: { name: "mine", apply } }));
	expect(summary).toContain("Billed x twice");
	expect(summary).not.toContain("ACME");
});
