import { expect, test } from "vitest";
import { httpError } from "../../bed/index.ts";
import { compact, padded, started, turn } from "./support.ts";

const large = (bed) => bed.generate({ tokens: 40_000 });
const SIDE_KINDS = ["state", "summary", "pi-summary"] as const;

/** Runs the whole chain, and gives the last request of each kind. */
async function chain(options, first = "Hello.") {
	const { bed, pi } = await started(options, large);
	bed.provider.summary.queue(httpError(500));
	await turn(pi, first);
	await compact(pi);
	return {
		bed,
		agent: bed.provider.lastRequest("agent"),
		side: SIDE_KINDS.map((kind) => bed.provider.lastRequest(kind)),
	};
}

test.each([
	[100_000, 32_768],
	[8000, 8000],
])("a model that can write %i tokens is given %i", async (maxTokens, budget) => {
	const { side } = await chain({ model: { maxTokens } });

	expect(side.map((request) => request.maxTokens)).toEqual([budget, budget, budget]);
});

test("the budget shrinks to the room that the request, with the offered messages, leaves", async () => {
	const settings = { compaction: { keepRecentTokens: 500, reserveTokens: 2000 } };
	const { bed, pi } = await started({ model: { contextWindow: 60_000, maxTokens: 50_000 }, settings }, (bed) => {
		const session = bed.session();
		for (let n = 0; n < 300; n++) session.user(`Task ${n}: ${"rename it ".repeat(50)}`).assistant("Ok.");
		return session;
	});

	await compact(pi);

	const { tokens, maxTokens } = bed.provider.lastRequest("summary");
	expect(tokens + maxTokens).toBeLessThanOrEqual(60_000);
	expect(maxTokens).toBeGreaterThan(10_000);
});

test("the thinking level and the configured budget are preserved", async () => {
	const { agent, side } = await chain({ thinking: "high", settings: { thinkingBudgets: { high: 5555 } } });

	expect(agent.body.thinking.budget_tokens).toBe(5555);
	for (const { body } of side) expect(body.thinking).toEqual(agent.body.thinking);
});

test.each([
	["openai", "openai-responses", "none"],
	["openai-codex", "openai-codex-responses", "none"],
	["loop", "anthropic-messages", undefined],
	["loop", "openai-completions", undefined],
])("%s with %s: the tools stay declared, and tool choice is %s", async (provider, api, choice) => {
	const { agent, side } = await chain({ model: { provider, api } });

	for (const request of side.slice(0, 2)) {
		expect(request.body.tools).toEqual(agent.body.tools);
		expect(request.body.tool_choice).toBe(choice);
	}
	expect(side[0].usage.cacheRead / side[0].tokens).toBeGreaterThan(0.9);
});

test("a Responses request keeps the opaque reasoning", async () => {
	const { bed, pi } = await started({ api: "openai-responses", thinking: "low" });
	bed.provider.agent.queue({ thinking: "Hm.", text: "Done." });

	await turn(pi, "Think.");

	const { input } = bed.provider.lastRequest("state").body;
	expect(input).toContainEqual(expect.objectContaining({ type: "reasoning", encrypted_content: expect.any(String) }));
});

test("secrets are masked in the new text, and the cached prefix is left alone", async () => {
	const secret = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;

	const { side } = await chain({}, `Use the token ${secret} here.`);

	for (const { lastText } of side) {
		expect(lastText).toContain("Use the token [masked] here.");
		expect(lastText).not.toContain(secret);
	}
	expect(side[0].text).toContain(secret);
});

test("Pi's retention for the model decides the cut, and the agent gets no tool or message of ours", async () => {
	const compaction = { keepRecentTokens: 500, modelOverrides: { "loop/main": { keepRecentTokens: 1000 } } };
	const { bed, pi } = await started({ settings: { compaction } });
	await turn(pi, "Removed.");
	await turn(pi, padded("Kept."));
	await compact(pi);

	await pi.prompt("Go on.");

	const { messages, tools } = bed.provider.lastRequest("agent");
	const alone = await bed.sdk({ extension: false });
	await alone.prompt("Hello.");
	expect(messages.filter(({ role }) => role === "user").map(({ text }) => text.slice(0, 4))).toEqual([
		"The ",
		"Kept",
		"Turn",
		"Go o",
	]);
	expect(tools).toEqual(bed.provider.lastRequest("agent").tools);
});
