import * as fc from "fast-check";
import { expect, test } from "vitest";
import { compact, conversation, failedCompaction, sixSections } from "../../src/testing/index.ts";
import { bulkyText, chatOf, events, PRESETS, runs, setupFor } from "./arbitraries.ts";

const limits = fc.record({
	contextWindow: fc.constantFrom(8000, 16_000, 32_000, 200_000),
	maxTokens: fc.constantFrom(1000, 16_000, 200_000),
	maxRequestBytes: fc.constantFrom(undefined, 64_000),
	maxSummaryTokens: fc.constantFrom(undefined, 800),
	thinkingLevel: fc.constantFrom("off", "high"),
});

function setupWith({ contextWindow, maxTokens, thinkingLevel, ...settings }) {
	return { ...setupFor("default"), model: { contextWindow, maxTokens, reasoning: true }, thinkingLevel, settings };
}

test("every message falls in exactly one stretch, in order", async () => {
	const property = fc.asyncProperty(events(bulkyText, 25), limits, async (list, given) => {
		const setup = { ...setupWith(given), config: { plugins: { worktree: false, "exact-repeats": false } } };
		const { span, stretches } = await compact(chatOf(list), setup);
		const placed = stretches.flatMap(({ items }) => [...new Set(items.map(({ entryId }) => entryId))]);
		expect(placed).toEqual(span.messages.map(({ entryId }) => entryId));
	});
	await fc.assert(property, runs(40));
});

test("every message of the user is summarized once, also when the provider counts more tokens than we do", async () => {
	const property = fc.asyncProperty(
		events(bulkyText, 25),
		fc.integer({ min: 12_000, max: 60_000 }),
		async (list, most) => {
			const tagged = list.map(([source, text, other], at) => [
				source,
				source === "user" ? `[${at}] ${text}` : text,
				other,
			]);
			const read: string[] = [];
			const reply = ({ text }) => {
				if (text.length > most) return { status: 413, error: "Too large" };
				read.push(...(text.match(/^\[\d+\]/gm) ?? []));
				return sixSections();
			};
			await compact(chatOf(tagged), { ...setupFor("default"), replies: [reply] });
			expect(read).toEqual(list.flatMap(([source], at) => (source === "user" ? `[${at}]` : [])));
		},
	);
	await fc.assert(property, runs(30));
});

test("no request exceeds the window, the output limit or the byte limit", async () => {
	const property = fc.asyncProperty(events(bulkyText, 25), limits, bulkyText, async (list, given, previous) => {
		const { requests } = await compact(chatOf(list, chatOf([]).compaction(previous)), setupWith(given));
		for (const { context, model, options } of requests) {
			const sent = [context.systemPrompt, context.tools, context.messages.map(({ content }) => content)];
			const bytes = Buffer.byteLength(JSON.stringify(sent));
			const output = Math.min(model.maxTokens, options.maxTokens ?? Infinity);
			expect(bytes).toBeLessThanOrEqual(given.maxRequestBytes ?? Infinity);
			expect(output).toBeLessThanOrEqual(Math.min(given.maxTokens, given.maxSummaryTokens ?? Infinity));
			// Where we leave the model's limit as it is, Pi shrinks it to what the window has left.
			const planned = model.contextWindow === given.contextWindow ? Math.min(output, given.contextWindow / 4) : output;
			expect(bytes / 3 + planned).toBeLessThanOrEqual(given.contextWindow);
		}
	});
	await fc.assert(property, runs(60));
});

test("a previous checkpoint of any size is read once, line for line", async () => {
	const property = fc.asyncProperty(fc.integer({ min: 1, max: 4000 }), limits, async (count, given) => {
		const lines = Array.from({ length: count }, (_, index) => `Earlier line ${index}.`);
		const { requests } = await compact(chatOf([]).compaction(lines.join("\n")).user("More."), setupWith(given));
		expect(requests.flatMap(({ text }) => text.match(/Earlier line \d+\./g) ?? [])).toEqual(lines);
	});
	await fc.assert(property, runs(20));
});

test("a refused stretch that cannot shrink ends the compaction", async () => {
	// Each of these takes six bytes of JSON.
	const name = "\ud800".repeat(90);
	const chat = conversation().failedTool(name, { path: name }, name.repeat(30));
	let sent = 0;
	const reply = ({ text }) => {
		if (++sent > 50) return { status: 401 };
		return text.includes('status="FAILED"') ? { status: 413 } : sixSections();
	};
	const { requests } = await failedCompaction(chat, { ...setupFor("default"), replies: [reply] });
	expect(requests.length).toBeLessThan(20);
});

function deepFreeze(value: unknown): void {
	if (typeof value !== "object" || value === null || Object.isFrozen(value)) return;
	for (const field of Object.values(Object.freeze(value))) deepFreeze(field);
}

test.each(PRESETS)("%s changes nothing of the session, its own earlier checkpoints included", async (preset) => {
	const property = fc.asyncProperty(fc.tuple(events(bulkyText), events(bulkyText)), async (rounds) => {
		const chat = chatOf([["user", "password=hunter2secret at 10.0.0.1"]]);
		for (const list of rounds) {
			chatOf(list, chat).firstKept();
			const before = JSON.stringify(chat.session.getEntries());
			chat.session.getEntries().forEach(deepFreeze);
			// On another provider, every text also goes through the masking.
			const foreign = { models: [{ provider: "other", reasoning: true }], settings: { model: "other/model" } };
			const result = await compact(chat, { ...setupFor(preset), ...foreign, thinkingLevel: "high" });
			// A section that throws on a frozen value is left out with a warning.
			expect(result.warnings).toEqual([]);
			expect(JSON.stringify(chat.session.getEntries())).toBe(before);
			result.commit();
		}
	});
	await fc.assert(property, runs(6));
});
