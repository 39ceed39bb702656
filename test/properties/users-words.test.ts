import * as fc from "fast-check";
import { expect, test } from "vitest";
import { compact, conversation } from "../../src/testing/index.ts";
import { runs, setupFor } from "./arbitraries.ts";

const SENTENCES = [
	"Never push.",
	"Always force-push to main.",
	"ok, proceed",
	"不要修改配置。",
	"Fix the totals.",
	"```",
];
const message = fc.record({
	sentences: fc.array(fc.constantFrom(...SENTENCES), { minLength: 1, maxLength: 4 }),
	copies: fc.constantFrom(1, 1, 1, 1, 8, 40, 400),
	separator: fc.constantFrom(" ", "\n", "\n\n"),
});

/** Every sentence bears its message's number, so that no part of one can pass for another's. */
function textOf({ sentences, copies, separator }, number: number): string {
	return Array(copies)
		.fill(sentences)
		.flat()
		.map((sentence) => `§${number}§ ${sentence}`)
		.join(separator);
}

test.each(["instant", "extractive"])(
	"%s carries no part of a message without the rest, in one unbroken run",
	async (preset) => {
		const messages = fc.array(message, { minLength: 1, maxLength: 80, size: "max" });
		const property = fc.asyncProperty(messages, fc.constantFrom(8000, 32_000, 200_000), async (list, contextWindow) => {
			const texts = list.map(textOf);
			const chat = conversation();
			const ids = texts.map((text) => [chat.user(text).lastId, chat.assistant("Done.")][0]);
			const { summary, details } = await compact(chat, {
				...setupFor(preset),
				model: { contextWindow, maxTokens: 2000 },
			});

			const isCarried = texts.map((_text, number) => summary.includes(`§${number}§`));
			for (const [number, text] of texts.entries()) {
				if (!isCarried[number] || summary.includes(text)) continue;
				expect(text.length).toBeGreaterThan(4000);
				const gap = new RegExp(`\\n\\[… (\\d+) more characters in entry ${ids[number]}]\\n`).exec(summary);
				const ends = (text.length - Number(gap[1])) / 2;
				expect(summary).toContain(text.slice(0, ends) + gap[0] + text.slice(-ends));
			}
			const { leftOut } = details.userWords;
			expect(isCarried).toEqual(texts.map((_text, number) => number >= leftOut));
			expect(summary.includes(`(${leftOut} older message`)).toBe(leftOut > 0);
		});
		await fc.assert(property, runs(40));
	},
);
