import { expect, test } from "vitest";
import { compact, conversation } from "../../../src/testing/index.ts";

const chat = () => conversation({ cwd: "/no/such/project" }).user("Go");
const long = (label, chars = 40_000) => `${label}-START ${"0123456789".repeat(chars / 10)} ${label}-END`;
const itemWith = (items, text) => items.find((item) => item.text.includes(text));

test("long output keeps its head and tail, with more room for failures and edits than for reads", async () => {
	const history = chat().tool("read", { path: "a" }, long("READ")).tool("edit", { path: "b" }, long("EDIT"));
	const { items, requests } = await compact(history.failedTool("read", { path: "c" }, long("FAIL")));
	const [read, edit, failure] = ["READ", "EDIT", "FAIL"].map((label) => itemWith(items, `${label}-START`).text);
	expect([read, edit, failure].map((text) => text.slice(-8))).toEqual(["READ-END", "EDIT-END", "FAIL-END"]);
	expect(read).toMatch(/\[… \d+ characters left out …\]/);
	expect(edit.length).toBeGreaterThan(read.length * 2);
	expect(failure.length).toBeGreaterThan(edit.length);
	expect(failure.length).toBeLessThan(6100);
	expect(requests[0].text).toMatch(/status="FAILED"[^>]*>\nFAIL-START/);
});

test("write and edit arguments are bounded, and keep their path", async () => {
	const edits = [{ oldText: long("OLD"), newText: long("NEW") }];
	const history = chat()
		.tool("write", { content: long("BODY"), path: "w.ts" })
		.tool("edit", { edits, path: "e.ts" });
	const calls = (await compact(history)).items.filter(({ kind }) => kind === "call").map(({ text }) => text);
	expect(calls[0]).toMatch(/^path: w\.ts\ncontent: BODY-START.*BODY-END$/s);
	expect(calls[1]).toMatch(/^path: e\.ts\n.*OLD-START.*NEW-END/s);
	for (const call of calls) expect(call.length).toBeLessThan(4200);
});

test("thinking keeps 2,000 characters at each end in the 14 newest messages, and 1,000 in older ones", async () => {
	const history = chat();
	for (let n = 1; n <= 15; n++) history.thinking(long(`T${n}`));
	const thoughts = (await compact(history)).items.filter(({ kind }) => kind === "thinking");
	const ends = thoughts.map(({ text }) => text.split(/\n\[….*…\]\n/).map((end) => end.length));
	expect(ends).toEqual([[1000, 1000], ...Array(14).fill([2000, 2000])]);
});

test("the calls of a reply that broke off never ran, and are left out", async () => {
	const call = { type: "toolCall", id: "c", name: "edit", arguments: { path: "never-edited.ts" } };
	const { requests } = await compact(chat().assistant([call], { stopReason: "aborted" }));
	expect(requests[0].text).not.toContain("never-edited.ts");
});

test("encrypted reasoning is not part of the text", async () => {
	const redacted = { type: "thinking", thinking: "[redacted]", thinkingSignature: "CIPHER", redacted: true };
	const { requests } = await compact(chat().assistant([redacted, { type: "text", text: "Done" }]));
	expect(requests[0].text).not.toMatch(/CIPHER|redacted/);
});

test("terminal sequences, redraws and repeated lines are removed", async () => {
	const output = "\u001b]0;title\u0007\u001b[31mred\u001b[0m\0\r\n10%\r99%\r100%\nagain\nagain\nagain\nend\b";
	const { items } = await compact(chat().tool("bash", { command: "make" }, output));
	expect(items.at(-1).text).toBe("red\n100%\nagain [×3]\nend");
});

test("an exact repeat appears once, with its count and the time of the last copy", async () => {
	const history = chat().tool("bash", { command: "npm test" }, "1 failed").user("Go");
	history.tool("bash", { command: "npm test" }, "1 failed").tool("bash", { command: "npm run other" }, "1 failed");
	const { requests, details } = await compact(history);
	const { text } = requests[0];
	expect(text).toContain('<entry kind="user" at="2025-01-01 00:00:00" copies="2" last="2025-01-01 00:00:03">');
	expect(text.match(/{"command":"npm test"}/g)).toHaveLength(1);
	expect(text).toMatch(/of="npm test" at="[^"]+" copies="2" last="2025-01-01 00:00:05">\n1 failed/);
	expect(text.match(/1 failed/g)).toHaveLength(2);
	expect(details.collapsedRepeats).toBe(3);
	expect((await compact(chat())).details).not.toHaveProperty("collapsedRepeats");
});

test.each(["😀", "👨‍👩‍👧", "🇰🇷", "e\u0301", "👍🏽"])("no cut splits %s", async (character) => {
	for (const shift of ["", "x", "xx", "xxx"]) {
		const { items } = await compact(chat().tool("read", { path: "a" }, shift + character.repeat(3000) + shift));
		expect(items.at(-1).text.replaceAll(character, "")).toMatch(/^x*\n\[… \d+ characters left out …\]\nx*$/);
	}
});
