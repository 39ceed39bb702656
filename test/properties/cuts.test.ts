import * as fc from "fast-check";
import { expect, test } from "vitest";
import { clip, conversationOf, findCut, head, splitAt, tail } from "../../src/index.ts";
import { compact } from "../../src/testing/index.ts";
import { bulkyText, chatOf, events, runs, setupFor } from "./arbitraries.ts";

function expectPaired(context, firstKeptEntryId: string): void {
	const calls = new Set();
	for (const { message } of conversationOf(splitAt(context, firstKeptEntryId).kept)) {
		if (message.role === "toolResult") expect(calls).toContain(message.toolCallId);
		if (message.role === "assistant") for (const block of message.content) calls.add(block.id);
	}
}

test("no cut that we choose orphans a tool result", async () => {
	const property = fc.property(events(bulkyText), fc.integer({ min: 0, max: 8000 }), (list, keepTokens) => {
		const context = chatOf(list).session.buildSessionProjection().entries;
		const cut = findCut(context, keepTokens);
		fc.pre(cut !== undefined);
		expectPaired(context, cut);
	});
	await fc.assert(property, runs(200));
});

test("no cut that the byte limit moves orphans a tool result", async () => {
	const limit = fc.integer({ min: 1000, max: 60_000 });
	const property = fc.asyncProperty(events(bulkyText), limit, async (list, maxRequestBytes) => {
		const chat = chatOf(list, chatOf([["answer", "Old."]]).cut());
		const { checkpoint } = await compact(chat, { ...setupFor("default"), settings: { maxRequestBytes } });
		expectPaired(chat.session.buildSessionProjection().entries, checkpoint.firstKeptEntryId);
	});
	await fc.assert(property, runs(40));
});

const SCOTLAND = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
const CHARACTERS = [
	"a",
	"e\u0301",
	"😀",
	"👍🏽",
	"👩‍👩‍👧",
	"🇩🇪",
	SCOTLAND,
	"1️⃣",
	"\u1112\u1161\u11ab",
	"น้ำ",
	"क्षि",
	"ｶﾞ",
	"𠮷",
];

test("no cut splits a character, or takes more than it may", async () => {
	const text = fc.array(fc.constantFrom(...CHARACTERS), { maxLength: 60, size: "max" }).map((list) => list.join(""));
	const property = fc.property(text, fc.nat(120), (whole, length) => {
		const bounds = [...[...new Intl.Segmenter().segment(whole)].map(({ index }) => index), whole.length];
		const start = whole.slice(0, Math.max(...bounds.filter((at) => at <= length)));
		const end = whole.slice(Math.min(...bounds.filter((at) => whole.length - at <= length)));
		expect(head(whole, length)).toBe(start);
		expect(tail(whole, length)).toBe(end);
		expect(clip(whole, length, length).isWellFormed()).toBe(true);
	});
	await fc.assert(property, runs(500));
});
