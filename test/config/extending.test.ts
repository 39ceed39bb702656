import { describe, expect, test } from "vitest";
import { STAGES } from "../../src/pipeline/hooks.ts";
import { compact, conversation, failedCompaction, sixSections } from "../../src/testing/index.ts";
import { scratch } from "./scratch.ts";

const chatIn = (cwd = "/no/such/project") =>
	conversation({ cwd })
		.user("Fix SHOP-12")
		.tool("read", { path: "a.ts" }, "let a;")
		.tool("read", { path: "a.ts" }, "let a;")
		.cut()
		.user("Go on");
const adding = (apply, entry = {}) => ({ config: { plugins: { mine: { use: { name: "mine", apply }, ...entry } } } });

/** For each stage: a step that does its whole job, and what then shows in the result. */
const REPLACEMENTS = {
	collect: [
		'(span) => ({ ...span, messages: [{ entryId: "x", message: { role: "user", content: "MINE", timestamp: 0 } }] })',
		({ items }) => expect(items.map(({ text }) => text)).toEqual(["MINE"]),
	],
	dedupe: [
		"(items) => items.slice(1)",
		({ items }) => expect(items.map(({ kind }) => kind).join()).toBe("call,result,call,result"),
	],
	excerpt: [
		'(items) => items.map((item) => ({ ...item, text: "MINE" }))',
		({ requests }) => expect(requests[0].text).toContain("MINE"),
	],
	chunk: [
		"(items) => [{ items: items.slice(0, 1) }, { items: items.slice(1) }]",
		({ requests }) => expect(requests).toHaveLength(2),
	],
	summarize: [
		`() => ({ text: ${JSON.stringify(sixSections("MINE"))}, source: "mine" })`,
		({ requests, summary }) => expect([requests, summary]).toEqual([[], expect.stringContaining("MINE")]),
	],
	validate: ["(verdict) => verdict", ({ draft }) => expect(draft.text).toBe("One line."), ["One line."]],
	annotate: [
		'() => [{ id: "mine", title: "Mine", body: "MINE" }]',
		({ sections }) => expect(sections).toEqual({ mine: "MINE" }),
	],
	commit: ['(checkpoint) => ({ ...checkpoint, summary: "MINE" })', ({ summary }) => expect(summary).toBe("MINE")],
};

describe("replacing a stage", () => {
	test.each(STAGES)("%s, through a config file alone", async (stage) => {
		const [step, check, replies] = REPLACEMENTS[stage];
		const { cwd } = scratch({
			"project/config.yaml": `extends: default\nplugins:\n  ${stage}: { use: ./mine.js }`,
			"project/mine.js": `export default { name: "mine", apply: (hooks) => hooks.${stage}.tap(${step}) };`,
		});
		const pluginsOn = ({ trace }) => trace.filter(({ hook }) => hook === stage).map(({ plugin }) => plugin);
		expect(pluginsOn(await compact(chatIn(cwd)))).not.toEqual([]);

		const result = await compact(chatIn(cwd), { config: { extends: "./config.yaml" }, replies });
		expect(pluginsOn(result)).toEqual([stage]);
		check(result);
	});

	test("with a plugin that does not tap it is an error, not an empty stage", async () => {
		const config = { plugins: { validate: { name: "mine", apply() {} } } };
		expect((await failedCompaction(chatIn(), { config })).error.message).toContain("hooks.validate.tap");
	});
});

describe("adding to the pipeline", () => {
	test.each(STAGES)("named steps before, within and after %s show in the trace", async (stage) => {
		const apply = (hooks) => {
			hooks[stage].after("late", () => {});
			hooks[stage].tap("within", () => {});
			hooks[stage].before("early", () => {});
		};
		const { trace } = await compact(chatIn(), adding(apply, { before: "conversation" }));
		expect(trace.filter(({ plugin }) => plugin === "mine").map(({ hook, step }) => [hook, step])).toEqual([
			[`${stage}.before`, "early"],
			[stage, "within"],
			[`${stage}.after`, "late"],
		]);
	});

	test("a section takes the place that its plugin has", async () => {
		const apply = (hooks) => hooks.annotate.tap((sections) => [...sections, { id: "mine", title: "M", body: "m" }]);
		const order = async (entry) =>
			Object.keys((await compact(chatIn(), adding(apply, entry))).sections).filter((id) => /^(mine|files)$/.test(id));
		expect(await order({ before: "file-lists" })).toEqual(["mine", "files"]);
		expect(await order({ after: "file-lists" })).toEqual(["files", "mine"]);
	});

	test("a validator's rejection leads to an added rung", async () => {
		const apply = (hooks) => {
			hooks.validate.tap((verdict) =>
				verdict.draft.text.includes("SIGNED") ? verdict : { ...verdict, problems: ["unsigned"] },
			);
			hooks.attempts.tap((rungs, { session: { model } }) => {
				const context = { messages: [{ role: "user", content: "Sign it.", timestamp: 0 }] };
				return [...rungs, { name: "signed", build: () => ({ model, thinkingLevel: "off", context }) }];
			});
		};
		const replies = [({ text }) => sixSections(text === "Sign it." ? "SIGNED" : "")];
		const { draft, requests } = await compact(chatIn(), { ...adding(apply), replies });
		expect(draft.source).toBe("signed");
		expect(requests.length).toBeGreaterThan(1);
	});

	test("state outlives a compaction by Pi, and one without the plugin", async () => {
		const setup = adding((hooks) =>
			hooks.commit.before((_, run) => run.setState({ v: 1, data: (run.state?.data ?? 0) + 1 })),
		);
		const chat = (await compact(chatIn(), setup)).commit().assistant("More").compaction("Pi's summary");
		(await compact(chat.assistant("More"))).commit();
		expect((await compact(chat.assistant("More"), setup)).state.mine).toEqual({ v: 1, data: 2 });
	});

	test("patterns and a file need no code", async () => {
		const { cwd } = scratch({
			"project/NOTES.md": "Deploy on Fridays.",
			"project/config.yaml": [
				"plugins:",
				"  identifiers: { options: { patterns: ['SHOP-\\d+'] } }",
				"  file-sections: { options: { files: [{ path: NOTES.md }] } }",
			].join("\n"),
		});
		expect((await compact(chatIn(cwd))).summary).not.toMatch(/SHOP-12|Fridays/);
		expect((await compact(chatIn(cwd), { config: { extends: "./config.yaml" } })).summary).toMatch(/SHOP-12.*Fridays/s);
	});
});

test("an async apply is refused by name", async () => {
	const { error } = await failedCompaction(
		chatIn(),
		adding(() => Promise.reject(new Error("late"))),
	);
	expect(error.message).toMatch(/"mine" failed in apply: apply cannot be async/);
});

describe("a plugin that hangs", () => {
	const hangingIn = (stage) =>
		adding((hooks) => hooks[stage].tap("wait", () => new Promise(() => {})), { timeoutMs: 20 });

	test("fails the compaction under its name", async () => {
		const { error } = await failedCompaction(chatIn(), hangingIn("excerpt"));
		expect(error.message).toBe('Plugin "mine" failed in excerpt (step "wait"): timed out after 0.02 s');
	});

	test("in annotate costs only its section", async () => {
		const { warnings, sections } = await compact(chatIn(), hangingIn("annotate"));
		expect(warnings).toContainEqual(expect.stringMatching(/"mine".*timed out/));
		expect(sections.files).toContain("a.ts");
	});
});
