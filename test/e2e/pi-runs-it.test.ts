// Other extensions restore their state on Pi's compaction events, and only a compaction that Pi runs has them.
import { describe, expect, test } from "vitest";
import { createBed, emit, hold, summaryText } from "../bed/index.ts";

const BOUND = { thresholdMode: "hard", hardLimitTokens: 50_000 };
const LISTENER = `export default (pi) => {
	for (const name of ["session_before_compact", "session_compact"]) {
		pi.on(name, ({ reason }) => void pi.appendEntry("heard", name + " " + reason));
	}
};`;
const VETO = `export default (pi) => pi.on("session_before_compact", () => ({ cancel: true }));`;
const heard = (entries) => entries.filter(({ customType }) => customType === "heard").map(({ data }) => data);
const BOTH = ["session_before_compact threshold", "session_compact threshold"];

async function nearTheBound(options = {}) {
	const bed = await createBed({ smartCompaction: BOUND, before: [LISTENER], ...options });
	bed.provider.agent.queue(emit(88_000), emit(100));
	return { bed, session: bed.generate({ tokens: 30_000 }) };
}

describe.each(["rpc", "sdk", "print"])("in %s mode", (mode) => {
	async function work(bed, session) {
		if (mode === "print") return (await bed.print(["Work"], { session })).entries;
		const pi = await bed[mode]({ session });
		expect(await pi.prompt("Work")).toBe("Done.");
		return pi.entries();
	}

	test("a compaction at the bound has Pi's events, and the run goes on by itself", async () => {
		const { bed, session } = await nearTheBound();
		expect(heard(await work(bed, session))).toEqual(BOTH);
		expect(bed.provider.requests.map(({ kind }) => kind)).toEqual(["agent", "summary", "agent", "agent"]);
		expect(bed.provider.lastRequest("agent").text).not.toContain("Continue.");
	});

	test("so has one that takes a prepared draft", async () => {
		const bed = await createBed({
			smartCompaction: { preset: "instant", prepareAtTokens: 40_000 },
			before: [LISTENER],
		});
		const slowTurn = { ...emit(100), delayMs: 300 };
		bed.provider.agent.queue(emit(48_000), slowTurn, slowTurn, slowTurn);
		const entries = await work(bed, bed.generate({ tokens: 30_000 }));
		expect(heard(entries)).toEqual(BOTH);
		expect(entries.find(({ type }) => type === "compaction").details.pipeline.reason).toBe("background");
	});
});

test.each([
	["before", 0],
	["after", 1],
])("a veto by an extension that loads %s ours holds, and is paid for %d times", async (place, summaries) => {
	const { bed, session } = await nearTheBound({ before: [], [place]: [VETO] });
	bed.provider.agent.queue(emit(40_000), emit(100));
	const pi = await bed.rpc({ session });
	expect(await pi.prompt("Work")).toBe("Done.");
	expect(await pi.compactions()).toEqual([]);
	expect(bed.provider.requestsOf("summary")).toHaveLength(summaries);
});

test("a later handler that throws our checkpoint away is reported", async () => {
	const { bed, session } = await nearTheBound({
		after: [`export default (pi) => pi.on("session_before_compact", () => ({}));`],
	});
	const pi = await bed.rpc({ session });
	await pi.compact();
	const told = pi.notifications.filter(({ message }) => !message.startsWith("Tip"));
	expect(told).toMatchObject([{ level: "warning", message: expect.stringContaining("thrown away") }]);
});

test("Escape cancels the compaction, the run goes on, and nothing compacts in its place", async () => {
	const { bed, session } = await nearTheBound();
	const held = hold(summaryText());
	bed.provider.summary.queue(held);
	const pi = await bed.sdk({ session });
	const answer = pi.prompt("Work");
	await held.request;
	pi.session.abortCompaction();
	expect(await answer).toBe("Done.");
	expect(await pi.compactions()).toEqual([]);
	expect(bed.provider.requestsOf("summary")).toHaveLength(1);
});

test("the size is that of the request as other extensions left it", async () => {
	const prune = (api) =>
		api.on("context", ({ messages }) => ({
			messages: messages.map((one) =>
				one.role === "toolResult" ? { ...one, content: [{ type: "text", text: "-" }] } : one,
			),
		}));
	const bed = await createBed({ smartCompaction: BOUND });
	const pi = await bed.sdk({ inline: [prune] });
	bed.provider.agent.queue(...Array(8).fill(emit(40_000)));
	await pi.prompt("Work");
	expect(await pi.compactions()).toEqual([]);
});

describe("in a Pi whose settings cannot be shadowed", () => {
	async function start(smartCompaction) {
		const bed = await createBed({ smartCompaction, before: [LISTENER] });
		const pi = await bed.sdk({ session: bed.generate({ tokens: 30_000 }), ui: true });
		delete pi.session.settingsManager.getCompactionSettings;
		return { bed, pi };
	}

	test("a run still stays under the bound, and the status says that nobody was told", async () => {
		const { bed, pi } = await start(BOUND);
		bed.provider.agent.queue(emit(88_000), emit(100));
		expect(await pi.prompt("Work")).toBe("Done.");
		expect(Math.max(...bed.provider.requestsOf("agent").map(({ tokens }) => tokens))).toBeLessThan(50_000);
		expect(await pi.compactions()).toMatchObject([{ details: { unannounced: true } }]);
		expect(await pi.command("/smart-compaction")).toContain("other extensions were not told");
	});

	test("a prompt is served by Pi's idle compaction", async () => {
		const { bed, pi } = await start(BOUND);
		bed.provider.agent.queue(emit(100));
		await pi.prompt("Work");
		expect(await pi.prompt("word ".repeat(20_000))).toBe("Done.");
		expect(heard(await pi.entries())).toEqual(["session_before_compact manual", "session_compact manual"]);
	});
});
