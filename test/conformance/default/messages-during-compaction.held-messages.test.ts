import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { describe, expect, test } from "vitest";
import { type BedOptions, callTool, createBed, emit, hold, httpError, summaryText } from "../../bed/index.ts";

const CHECKPOINT = "The goal as the checkpoint has it.";
const FIRST_PROMPT = "The very first prompt.";
const SUMMARY = summaryText({ goal: CHECKPOINT });
const SMALL_TAIL = { compaction: { keepRecentTokens: 500 } };
/** Longer than the plugin's delay. In one process, timers fire in order however busy the machine is. */
const PAST_THE_DELAY_MS = 150;

const history = (bed) =>
	bed.session().user(FIRST_PROMPT).assistant("Old. ".repeat(2000)).user("Next.").assistant("New. ".repeat(500));
const note = (content: string) => ({ customType: "note", content, display: true });
const count = (text: string, part: string) => text.split(part).length - 1;

async function start(options: BedOptions = {}) {
	const bed = await createBed({ ...options, settings: { ...SMALL_TAIL, ...options.settings } });
	bed.provider.summary.always(SUMMARY);
	let other: ExtensionAPI;
	const keepApi = (api: ExtensionAPI) => {
		other = api;
	};
	const pi = await bed.sdk({ session: history(bed), inline: [keepApi] });
	return {
		bed,
		pi,
		other,
		send: (content: string, options = {}) => other.sendMessage(note(content), { triggerTurn: true, ...options }),
		/** Starts a run and returns while its request is open. */
		async work() {
			const reply = hold("Never sent.");
			bed.provider.agent.queue(reply);
			void pi.prompt("Do the work.");
			await reply.request;
		},
		/** Starts `/compact` and returns while the summary is being written. */
		async compacting(reply = SUMMARY) {
			const summary = hold(reply);
			bed.provider.summary.queue(summary);
			const ended = pi.compact().catch(() => {});
			await summary.request;
			return { ended, finish: () => Promise.all([summary.release(), ended]) };
		},
		/** The agent's answered requests, once nothing more is going to happen. */
		async requests() {
			do {
				await pi.idle();
				await sleep(PAST_THE_DELAY_MS);
			} while (!pi.session.isIdle);
			expect(pi.extensionErrors).toEqual([]);
			return bed.provider.requestsOf(
				(request) => request.kind === "agent" && request.status === 200 && !request.aborted,
			);
		},
	};
}

describe("messages during a manual compaction", () => {
	test("they are held, then answered once each, in order, from the compacted conversation", async () => {
		const { send, compacting, requests } = await start();
		const { finish } = await compacting();
		send("One.");
		send("Two.", { deliverAs: "followUp" });
		send("Three.", { deliverAs: "followUp" });
		await finish();
		const answered = await requests();
		expect(answered.map(({ lastText }) => lastText)).toEqual(["One.", "Two.", "Three."]);
		expect(answered[0].text).toContain(CHECKPOINT);
		expect(answered[0].text).not.toContain(FIRST_PROMPT);
	});

	test("a message sent in the same tick as the compaction is held too", async () => {
		const { pi, send, requests } = await start();
		const compacted = pi.compact();
		send("One.");
		await compacted;
		expect((await requests()).map(({ text }) => text.includes(CHECKPOINT))).toEqual([true]);
	});

	test("one that arrives over Pi's threshold does not start a second compaction", async () => {
		const settings = { compaction: { keepRecentTokens: 500, reserveTokens: 197_000 } };
		const { bed, pi, send, compacting, requests } = await start({ settings });
		const { finish } = await compacting();
		const triedByPi = pi.nextEvent("compaction_end");
		send("One.");
		await triedByPi;
		expect(bed.provider.requestsOf("summary")).toHaveLength(1);
		await finish();
		expect((await requests()).map(({ text }) => text.includes(CHECKPOINT))).toEqual([true]);
	});

	test.each(["failure", "Escape", "abort"])("after %s they are answered from the whole conversation", async (how) => {
		const { pi, send, compacting, requests } = await start();
		const { finish, ended } = await compacting(httpError(401));
		send("One.");
		if (how === "failure") await finish();
		else if (how === "Escape") pi.session.abortCompaction();
		else await pi.abort();
		await ended;
		const answered = await requests();
		expect(answered.map(({ text }) => [count(text, FIRST_PROMPT), count(text, "One.")])).toEqual([[1, 1]]);
	});

	test("disabling the extension meanwhile releases them", async () => {
		const { pi, send, compacting, requests } = await start();
		await compacting();
		send("One.");
		await pi.prompt("/smart-compaction disable");
		expect((await requests()).map(({ lastText }) => lastText)).toEqual(["One."]);
	});

	test("over RPC, steering and follow-ups are answered, and a prompt is rejected by Pi", async () => {
		const bed = await createBed({ settings: SMALL_TAIL });
		const summary = hold(SUMMARY);
		bed.provider.summary.queue(summary);
		const pi = await bed.rpc({ session: history(bed) });
		const compacted = pi.compact();
		await summary.request;
		await pi.steer("Steer.");
		await pi.followUp("Follow up.");
		await expect(pi.prompt("Typed.")).rejects.toThrow("compaction is in progress");
		summary.release();
		await Promise.all([compacted, pi.waitForEvent("agent_settled")]);
		const answered = bed.provider.requestsOf("agent");
		expect(answered.map(({ lastText }) => lastText)).toEqual([expect.stringContaining("Steer."), "Follow up."]);
		expect(answered[0].text).toContain(CHECKPOINT);
	});

	test("print mode answers a message held for a command's compaction", async () => {
		const command = `export default (pi) => {
			pi.on("session_before_compact", () => pi.sendMessage(${JSON.stringify(note("One."))}, { triggerTurn: true }));
			pi.registerCommand("squeeze", { handler: async (_, ctx) => {
				await new Promise((done) => ctx.compact({ onComplete: done, onError: done }));
				await ctx.waitForIdle();
			} });
		};`;
		const bed = await createBed({ settings: SMALL_TAIL, before: [command] });
		bed.provider.summary.always(SUMMARY);
		expect(await bed.print("/squeeze", { session: history(bed) })).toMatchObject({ exitCode: 0, stdout: "Done.\n" });
		expect(bed.provider.lastRequest("agent").text).toContain(CHECKPOINT);
	});
});

describe('"Continue."', () => {
	const continuations = (answered) => answered.map(({ text }) => count(text, "Continue."));

	test.each([
		["succeeds", SUMMARY, 1],
		["fails", httpError(401), 0],
	])("resumes an interrupted agent once when the compaction %s", async (_outcome, reply, checkpoints) => {
		const { work, compacting, requests } = await start();
		await work();
		await (await compacting(reply)).finish();
		const answered = await requests();
		expect(continuations(answered)).toEqual([1]);
		expect(count(answered[0].text, CHECKPOINT)).toBe(checkpoints);
	});

	test("resumes an agent that was running a tool, however slowly other extensions let it settle", async () => {
		const slow = 'export default (pi) => pi.on("agent_settled", () => new Promise((done) => setTimeout(done, 30)));';
		const { bed, pi, requests } = await start({ after: [slow] });
		bed.provider.agent.queue(callTool("bash", { command: "sleep 600" }));
		void pi.prompt("Do the work.");
		await pi.waitForEvent("tool_execution_start");
		await pi.compact();
		expect(continuations(await requests())).toEqual([0, 1]);
	});

	test.each([
		["/compact", [1]],
		["Escape", []],
	])("an agent that waits for a retry and is stopped by %s", async (stop, expected) => {
		const { bed, pi, requests } = await start({ settings: { retry: { enabled: true, baseDelayMs: 600_000 } } });
		bed.provider.agent.queue(httpError(500));
		void pi.prompt("Do the work.");
		await pi.waitForEvent("auto_retry_start");
		if (stop === "Escape") await pi.abort().then(() => setImmediate());
		await pi.compact();
		expect(continuations(await requests())).toEqual(expected);
	});

	test("resumes the agent when Pi has nothing to compact", async () => {
		const { pi, work, requests } = await start({ settings: { compaction: { keepRecentTokens: 100_000 } } });
		await work();
		await expect(pi.compact()).rejects.toThrow("Nothing to compact");
		expect(continuations(await requests())).toEqual([1]);
	});

	test.each(["at once", "from a timer"])("is left out when another extension resumes the agent %s", async (when) => {
		const { pi, other, send, work, requests } = await start();
		other.on("session_compact", () => (when === "at once" ? send("Resume.") : void setTimeout(send, 0, "Resume.")));
		await work();
		await pi.compact();
		const answered = await requests();
		expect(continuations(answered)).toEqual([0]);
		expect(answered[0].lastText).toContain("Resume.");
	});

	test("rides on the request for a held message", async () => {
		const { send, work, compacting, requests } = await start();
		await work();
		const { finish } = await compacting();
		send("One.");
		await finish();
		const answered = await requests();
		expect(continuations(answered)).toEqual([1]);
		expect(answered[0].text).toContain("One.");
	});

	test("a run that begins while Pi waits for the agent to stop is stopped, and answered afterwards", async () => {
		const { pi, other, send, work, requests } = await start();
		const once = other.on("agent_settled", () => {
			once();
			send("One.");
			send("Two.");
		});
		await work();
		await pi.compact();
		const answered = await requests();
		const parts = [CHECKPOINT, "One.", "Two.", "Continue."];
		expect(answered.map(({ text }) => parts.map((part) => count(text, part)))).toEqual([[1, 1, 1, 1]]);
	});

	test("Pi's own command line shows the same, where its code is bundled", async () => {
		const flush = `export default (pi) => { const once = pi.on("agent_settled", () => {
			once(); pi.sendMessage(${JSON.stringify(note("One."))}, { triggerTurn: true });
		}); };`;
		const bed = await createBed({ settings: SMALL_TAIL, before: [flush] });
		const open = hold("Never sent.");
		bed.provider.agent.queue(open);
		const pi = await bed.rpc({ session: history(bed) });
		await pi.send({ type: "prompt", message: "Do the work." });
		await open.request;
		await pi.compact();
		expect(bed.provider.requests[1].kind).toBe("summary");
		expect((await bed.provider.waitForRequest("agent", 2)).text).toMatch(/One\.[\s\S]*Continue\./);
	});

	test("a run that begins after the user's Escape is left alone", async () => {
		const { pi, other, send, work, requests } = await start();
		const once = other.on("agent_settled", () => {
			once();
			send("One.");
		});
		await work();
		await pi.abort();
		expect(continuations(await requests())).toEqual([0]);
	});
});

describe("an idle agent stays idle", () => {
	test("after a compaction with nothing arriving, or only a message that asks for no turn", async () => {
		const { pi, send, compacting, requests } = await start();
		await pi.prompt("Finish.");
		const { finish } = await compacting();
		send("For later.", { triggerTurn: false });
		await finish();
		expect(await requests()).toHaveLength(1);
	});

	test("after the user's own Escape, even with a message left in the queue", async () => {
		const { pi, work, requests } = await start();
		await work();
		await pi.followUp("Left behind.");
		await pi.abort();
		await pi.compact();
		expect(await requests()).toEqual([]);
	});

	test("after the user cancels the compaction that interrupted it", async () => {
		const { pi, work, compacting, requests } = await start();
		await work();
		await compacting();
		pi.session.abortCompaction();
		expect(await requests()).toEqual([]);
	});

	test("when the compaction stops a run that had given its answer", async () => {
		const { pi, other, requests } = await start();
		other.on("agent_end", (_event, ctx) => ctx.compact());
		await pi.prompt("Finish.");
		await pi.waitForEvent("compaction_end");
		expect(await requests()).toHaveLength(1);
		expect(await pi.compactions()).toHaveLength(1);
	});
});

describe("messages during an automatic compaction", () => {
	const TRIGGERS = {
		"our threshold": { smartCompaction: { thresholdMode: "hard", hardLimitTokens: 15_000 } },
		"Pi's threshold": { settings: { compaction: { keepRecentTokens: 500, reserveTokens: 185_000 } } },
	};
	const cases = Object.keys(TRIGGERS).flatMap((name) => [true, false].map((succeeds) => [name, succeeds] as const));

	test.each(cases)("at %s they are answered once and in order (compacted: %s)", async (name, succeeds) => {
		const { bed, pi, send, requests } = await start(TRIGGERS[name]);
		const summary = hold(succeeds ? SUMMARY : httpError(401));
		bed.provider.summary.queue(summary);
		bed.provider.agent.queue(emit(28_000), emit(18_000));
		void pi.prompt("Do the work.");
		await summary.request;
		const before = bed.provider.requestsOf("agent").length;
		send("One.");
		await pi.steer("Two.");
		await pi.followUp("Three.");
		summary.release();
		const answered = (await requests()).slice(before);
		expect(answered.map(({ lastText }) => lastText.match(/One\.|Two\.|Three\./g))).toEqual([
			["One."],
			["Two."],
			["Three."],
		]);
		expect(answered[0].text.includes(CHECKPOINT)).toBe(succeeds);
		expect(count(answered[2].text, "Continue.")).toBeLessThanOrEqual(1);
	});
});
