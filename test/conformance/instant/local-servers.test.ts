import { describe, expect, test } from "vitest";
import { type BedOptions, createBed, emit, hold, PRICES, summaryText } from "../../bed/index.ts";

const FREE = { ...PRICES, input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

async function start(options: BedOptions, settings: object = {}) {
	const smartCompaction = { preset: "instant", prepareAtTokens: 50_000, ...settings };
	const bed = await createBed({ api: "openai-completions", smartCompaction, ...options });
	const pi = await bed.sdk({ session: bed.generate({ tokens: 45_000 }), ui: true });
	return { bed, pi, provider: bed.provider };
}

describe("on a local server", () => {
	test("a draft starts only after the run, and gives way to a prompt that the server would have answered", async () => {
		const { pi, provider } = await start({ model: { cost: FREE } });
		const draft = hold(summaryText());
		provider.summary.queue(draft);
		provider.agent.queue(emit(40_000), emit(100), emit(100));
		await pi.prompt("Work");
		const request = await draft.request;
		expect(provider.requests.map(({ kind }) => kind)).toEqual([...Array(4).fill("agent"), "summary"]);
		expect(await pi.command("/smart-compaction")).toContain("between runs only");

		await pi.prompt("Next");
		await request.done;
		expect(request.aborted).toBe(true);
	});

	test("a summarizer on another server still drafts during the run", async () => {
		const { pi, provider } = await start({ model: { cost: FREE } }, { model: "other/helper" });
		provider.agent.queue(emit(40_000), () => provider.waitForRequest("summary").then(() => "Finished."));
		expect(await pi.prompt("Work")).toBe("Finished.");
		expect(await pi.command("/smart-compaction")).not.toContain("between runs only");
	});

	test("a model that does not heed the instruction as a tool result gets it as a user message again", async () => {
		const { pi, provider } = await start({ model: { cost: FREE }, thinking: "low" }, { preset: "default" });
		const roles: string[] = [];
		for (let round = 0; round < 3; round++) {
			provider.agent.queue(...Array(2).fill({ ...emit(50_000), thinking: "Next." }));
			await pi.prompt("Work");
			const cached = provider.nextRequest();
			await pi.compact();
			const { role, content } = (await cached).body.messages.at(-1);
			expect(content).toContain("<checkpoint-request>");
			roles.push(role);
		}
		expect(roles).toEqual(["tool", "tool", "user"]);
	});
});
