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

test.each(["😀", "👨‍👩‍👧", "🇰🇷", "e\u0301", "👍🏽"])("no cut splits %s", async (character) => {
	for (const shift of ["", "x", "xx", "xxx"]) {
		const { items } = await compact(chat().tool("read", { path: "a" }, shift + character.repeat(3000) + shift));
		expect(items.at(-1).text.replaceAll(character, "")).toMatch(/^x*\n\[… \d+ characters left out …\]\nx*$/);
	}
});
