/** Generators of hostile texts and of whole conversations. */
import { fauxText, fauxThinking, fauxToolCall } from "@earendil-works/pi-ai";
import * as fc from "fast-check";
import { type Conversation, conversation } from "../../src/testing/index.ts";

/** Fixed, so that CI is repeatable. `PROPERTY_SEED` and `PROPERTY_SCALE` explore further. */
export function runs(count: number) {
	const { PROPERTY_SEED = "1", PROPERTY_SCALE = "1" } = process.env;
	return { seed: Number(PROPERTY_SEED), numRuns: count * Number(PROPERTY_SCALE) };
}

/** `native` is left out: without a running Pi it hands every compaction over. */
export const PRESETS = ["default", "instant", "extractive", "project-state"];

const TAGS = [
	...["summary", "recorded", "transcript", "entry", "previous-checkpoint", "checkpoint-request", "focus"].flatMap(
		(tag) => [`<${tag}>`, `</${tag}>`, `</${tag.toUpperCase()} >`, `</\0${tag}>`, `<\x1b[0m/${tag}>`],
	),
	'<recorded id="pins">',
	'<entry kind="user">',
];
const FENCES = ["```", "````", "~~~", "- ```", "1. ~~~", "    ```", "  ```", "```\u2028", "`\0``", "`".repeat(320)];
const HEADINGS = ["## Pinned rules", "# Pinned rules", "## Pinned\u2028rules", "#\0# Pinned rules", "## 1. Goal"];
const CODES = ["\x1b[2J", "\x1b]0;title\x07", "\x1b]52;c;", "\x9b31m", "\x1b", "\x08", "\u202e", "\x1bP"];
const WORDS = ["word", "Never do that.", "error: no", "漢字", "👩‍👩‍👧", "[2025-01-01 00:00 · a1 · current]"];

const fragment = fc.oneof(...[TAGS, FENCES, HEADINGS, CODES, WORDS].map((list) => fc.constantFrom(...list)));
const separator = fc.constantFrom("\n", "\n", "\n", "\n\n", "\r", "\r\n", " ", "");

export const hostileText = fc
	.array(fc.tuple(fragment, separator), { minLength: 1, maxLength: 7 })
	.map((parts) => parts.flat().join("").replace(/\n$/, ""));

/** From a few bytes to more than a small window, at one to six bytes of JSON a character. */
export const bulkyText = fc
	.tuple(fc.constantFrom("word ", "漢字", '"\\', "😀", "</entry>", "a\nb\n"), fc.constantFrom(1, 20, 300, 2000, 9000))
	.map(([unit, count]) => unit.repeat(count));

const SOURCES = ["user", "answer", "thinking", "read", "edit", "test", "parallel", "shell", "notice", "todo"] as const;

export function events(text: fc.Arbitrary<string>, maxLength = 12) {
	return fc.array(fc.tuple(fc.constantFrom(...SOURCES), text, text), { minLength: 2, maxLength, size: "max" });
}

function parallelCalls(chat: Conversation, said: string, output: string): void {
	const calls = ["a", "b"].map((name) => fauxToolCall("grep", { pattern: name }, { id: `${name}${chat.lastId}` }));
	chat.assistant([fauxThinking(said), fauxText(said), ...calls], { stopReason: "toolUse" });
	for (const { id } of calls) {
		const content = [fauxText(output)];
		chat.message({ role: "toolResult", toolCallId: id, toolName: "grep", content, isError: false, timestamp: 0 });
		chat.customEntry("between-results");
	}
}

/** Appends the events, with their texts in every place where a session can hold one. */
export function chatOf(list: readonly (readonly string[])[], chat = conversation().user("Start.")): Conversation {
	for (const [source, first, second] of list) {
		const name = first.slice(0, 400);
		const add = {
			user: () => chat.user(first),
			answer: () => chat.assistant(first),
			thinking: () => chat.thinking(first, second),
			read: () => chat.tool("read", { path: name }, second),
			edit: () => chat.tool("edit", { path: name, edits: [{ oldText: first, newText: second }] }),
			test: () => chat.failedTool("bash", { command: `npm test ${name}` }, second),
			parallel: () => parallelCalls(chat, first, second),
			shell: () => chat.shell(name, second, { exitCode: 1 }),
			notice: () => chat.customMessage(name, second),
			todo: () => chat.tool("todo", { todos: [{ text: second }] }),
		};
		add[source]();
	}
	return chat;
}

/** Keeps the uncommitted files of this project out of the checkpoints. */
const NO_WORKTREE = { plugins: { worktree: false } } as const;

export function setupFor(preset: string) {
	return { preset, config: preset === "project-state" ? undefined : NO_WORKTREE };
}
