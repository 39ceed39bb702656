import * as fc from "fast-check";
import { expect, test } from "vitest";
import { compact, conversation } from "../../src/testing/index.ts";
import { bulkyText, runs, setupFor } from "./arbitraries.ts";

const fact = fc.oneof(
	fc.uuid(),
	fc.ipV4(),
	fc.stringMatching(/^[0-9a-f]{5,38}$/).map((digits) => `a1${digits}`),
	fc.stringMatching(/^[a-z0-9]{1,20}$/).map((path) => `https://example.com/${path}?page=2`),
);
const wording = fc.constantFrom("Use %.", "(%)", "`%`", "see %, then stop", "```\n%\n```", "请看%。", "[it](%)");

const round = fc.record({
	mentions: fc.array(fc.tuple(fact, wording), { maxLength: 3 }),
	filler: bulkyText,
	/** Neither Pi nor the `project-state` preset protects facts, but the next checkpoint of ours has them again. */
	writer: fc.constantFrom("default", "instant", "extractive", "project-state", "Pi"),
});

test("no protected fact within the budget is lost, whatever the summarizers forget and whoever compacts", async () => {
	const rounds = fc.array(round, { minLength: 2, maxLength: 5 });
	const property = fc.asyncProperty(rounds, fc.constantFrom(16_000, 200_000), async (list, contextWindow) => {
		const chat = conversation();
		const stated: string[] = [];
		for (const { mentions, filler, writer } of list) {
			for (const [value, sentence] of mentions) {
				chat.user(sentence.replace("%", value)).user(filler).assistant("Noted.");
				stated.push(value);
			}
			chat.user("Work on.").tool("read", { path: "a.ts" }, filler);
			if (writer === "Pi") {
				chat.compaction("Pi forgot it all.");
				continue;
			}
			// Pi's summarizer, which project-state falls back on, cannot split a span that is larger than the window.
			const model = writer === "project-state" ? {} : { contextWindow };
			const { summary, commit } = await compact(chat, { ...setupFor(writer), model });
			if (writer !== "project-state") expect(stated.filter((value) => !summary.includes(value))).toEqual([]);
			commit();
		}
	});
	await fc.assert(property, runs(30));
});
