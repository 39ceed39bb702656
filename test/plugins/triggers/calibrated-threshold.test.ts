import { appendFileSync, mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { Calibration } from "../../../plugins/triggers/calibrated-threshold/calibration.ts";
import { findThreshold } from "../../../plugins/triggers/calibrated-threshold/rule.ts";
import { SessionBuilder } from "../../bed/sessions/builder.ts";
import { Workspace } from "../../bed/workspace.ts";
import { edit, journal, MISMATCH, sessionWith } from "./journals.ts";

/** `"3/40"` is three failures in forty edits. */
const parse = (text: string) => text.split(" ").map((band) => band.split("/").map(Number).reverse());

test.each([
	["a rise that stays", "3/30 3/30 8/40 8/40", 100_000],
	["exactly 1.5 times", "3/30 3/30 6/40 6/40", 100_000],
	["under 1.5 times", "3/30 3/30 149/1000 149/1000", undefined],
	["exactly 3 points", "2/50 2/50 7/100 7/100", 100_000],
	["under 3 points", "2/50 2/50 69/1000 69/1000", undefined],
	["no failure below 100k", "0/60 0/0 2/40 2/40", 100_000],
	["59 edits below 100k", "3/30 3/29 20/40 20/40", undefined],
	["39 edits in the band", "3/30 3/30 20/39 20/40 20/40", 150_000],
	["39 edits in the next band", "3/30 3/30 20/40 20/39", undefined],
	["a rise in the last band alone", "3/30 3/30 4/40 20/40", undefined],
	["a spike before the real rise", "3/30 3/30 20/40 4/40 8/40 12/40", 200_000],
	["a rise below 100k", "0/400 20/40 20/40 0/40", undefined],
])("the rule with %s", (_name, bands, tokens) => {
	expect(findThreshold(parse(bands).map(([edits, failed]) => ({ edits, failed }))).tokens).toBe(tokens);
});

function setUp() {
	const space = new Workspace();
	onTestFinished(() => space.remove());
	const open = (signal = new AbortController().signal) => new Calibration(space.agentDir, signal);
	return {
		open,
		store: open().path,
		put: (name: string, text: string) => space.write(space.agentPath(`sessions/--p--/${name}.jsonl`), text),
		async counts(model = "loop/main", calibration = open()) {
			await calibration.refresh("");
			return (calibration.models.get(model) ?? []).map(({ edits, failed }) => `${failed}/${edits}`).join(" ");
		},
	};
}
const file = (bands: string, id = "a") => journal(sessionWith(parse(bands)), { id });

describe("the scan", () => {
	test("counts mismatches by model and by the whole input", async () => {
		const { put, counts } = setUp();
		const session = new SessionBuilder();
		edit(session, 49_999, MISMATCH);
		edit(session, 50_000, "Could not find edits[1] in a.ts.");
		edit(session, 50_000, "File not found: a.ts");
		edit(session, 100_000, MISMATCH, { model: "modèle" });
		const toolCalls = ["read", "edit", "edit"].map((name, n) => ({ name, id: `${n}`.repeat(600) }));
		session.assistant("", { toolCalls }).result(MISMATCH, { isError: true }).result("Done.").result("Done.");
		put("a", session.toJsonl());
		expect([await counts(), await counts("loop/modèle")]).toEqual(["1/3 1/2", "0/0 0/0 1/1"]);
	});

	test("is not misled by quoted sessions or a subagent's messages", async () => {
		const { put, counts } = setUp();
		const inner = sessionWith(parse("0/0 1/1"));
		const toolCalls = [{ name: "subagent", args: { toolName: "edit", usage: { input: 900_000 } } }, { name: "edit" }];
		const session = new SessionBuilder().user(inner.toJsonl()).assistant(inner.toJsonl(), { toolCalls });
		const messages = inner.entries.map(({ message }) => message).reverse();
		put("a", session.result("ok", { details: { messages } }).result("Replaced.").toJsonl());
		expect(await counts()).toBe("0/1");
	});

	test("gets past damage, huge lines, a BOM, CRLF and files that are no sessions", async () => {
		const { put, counts } = setUp();
		const session = sessionWith(parse("1/2")).user("x".repeat(3_000_000));
		const lines = sessionWith(parse("1/3"), session).toJsonl().split("\n");
		lines.splice(3, 0, "", "\0\0not json", lines[2].slice(0, 180));
		put("a", `\ufeff${lines.join("\r\n")}`);
		put("empty", "");
		put("other", file("5/5").replace('"session"', '"dataset"'));
		mkdirSync(put("b", "").replace("b.jsonl", "folder.jsonl"));
		expect(await counts()).toBe("2/5");
	});

	test("gives the same counts wherever a growing file was cut", async () => {
		const { put, counts, store } = setUp();
		const text = file("1/3 2/2");
		const property = fc.asyncProperty(fc.nat(text.length), async (cut) => {
			rmSync(store, { force: true });
			const path = put("a", text.slice(0, cut));
			await counts();
			appendFileSync(path, text.slice(cut));
			expect(await counts()).toBe("1/3 2/2");
		});
		await fc.assert(property, { numRuns: 40 });
	});

	test("reads nothing twice", async () => {
		const { put, counts } = setUp();
		const text = file("1/5");
		utimesSync(put("a", text), 1, 1);
		await counts();
		utimesSync(put("a", text.replace("Could not", "Would not")), 1, 1);
		expect(await counts()).toBe("1/5");
		put("a", file("1/6").replace("Could not", "Would not"));
		expect(await counts()).toBe("1/6");
	});

	test("counts a rewritten file anew, and forgets a deleted one", async () => {
		const { put, counts } = setUp();
		for (const bands of ["1/4", "5/9", "0/1"]) {
			put("a", file(bands));
			expect(await counts()).toBe(bands);
		}
		rmSync(put("a", ""));
		expect(await counts()).toBe("");
	});

	test("counts the history of a fork or a copy once", async () => {
		const { put, counts } = setUp();
		const parent = put("a", file("1/4"));
		put("copy", file("1/3"));
		const fork = SessionManager.open(parent, dirname(parent));
		const path = fork.createBranchedSession(fork.getLeafId());
		const timestamp = new Date(Date.now() + 1000).toISOString();
		for (const { message } of sessionWith(parse("1/1")).entries) {
			appendFileSync(path, `${JSON.stringify({ type: "message", timestamp, message })}\n`);
		}
		expect(await counts()).toBe("2/5");
	});

	test("stops when the session ends", async () => {
		const { put, counts, open } = setUp();
		put("a", file("1/4"));
		expect(await counts("loop/main", open(AbortSignal.abort()))).toBe("");
	});
});

describe("the calibration file", () => {
	test("is rebuilt when damaged", async () => {
		const { put, counts, store } = setUp();
		put("a", file("1/4"));
		await counts();
		appendFileSync(store, '{"path":"x","offset":1,"counts":[null]}\n{"pa');
		expect(await counts()).toBe("1/4");
	});

	test("is rebuilt when a count has a band that no context reaches", async () => {
		const { put, counts, store } = setUp();
		put("a", file("1/4"));
		await counts();
		writeFileSync(store, readFileSync(store, "utf8").replaceAll('"band":0', '"band":5000'));
		expect((await counts()).split(" ").length).toBe(1);
	});

	test("of a newer version is left alone", async () => {
		const { put, counts, store, open } = setUp();
		put("a", file("1/4"));
		appendFileSync(store, '{"v":2}\n');
		const calibration = open();
		expect(await counts("loop/main", calibration)).toBe("1/4");
		expect(calibration.problem).toContain("newer version");
		expect(readFileSync(store, "utf8")).toBe('{"v":2}\n');
	});

	test("need not be writable", async () => {
		const { put, counts, store, open } = setUp();
		put("a", file("1/4"));
		mkdirSync(store);
		const calibration = open();
		expect(await counts("loop/main", calibration)).toBe("1/4");
		expect(calibration.problem).toContain("cannot be saved");
	});
});
