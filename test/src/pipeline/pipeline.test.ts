import { describe, expect, test } from "vitest";
import { compact, conversation, failedCompaction } from "../../../src/testing/index.ts";

const chat = () =>
	conversation({ cwd: "/no/such/project" }).user("Go").tool("bash", { command: "ls" }, "a.ts").cut().user("Next");
const plugin = (name, apply) => ({ name, apply });
const writer = plugin("writer", (hooks) => hooks.summarize.tap(() => ({ text: "Just this.", source: "writer" })));
const only = (...plugins) => ({
	config: { extends: false, plugins: Object.fromEntries(plugins.map((each) => [each.name, each])) },
});

describe("the core alone", () => {
	test("adds no section, heading or rule of its own", async () => {
		const { summary, details } = await compact(chat(), only(writer));
		expect(summary).toBe("Just this.");
		expect(Object.keys(details)).toEqual(["pipeline"]);
	});

	test("fails when nothing writes a summary", async () => {
		expect((await failedCompaction(chat(), only())).error.message).toBe("No plugin wrote a summary");
	});

	test("times the eight stages and every step", async () => {
		const { details, trace } = await compact(chat(), only(writer));
		const stages = ["collect", "dedupe", "excerpt", "chunk", "summarize", "validate", "annotate", "commit"];
		expect(Object.keys(details.pipeline.stages)).toEqual(stages);
		expect(trace).toEqual([{ hook: "summarize", plugin: "writer", calls: 1, ms: expect.any(Number) }]);
	});
});

describe("a step", () => {
	test("that returns null does not end a bail hook", async () => {
		const silent = plugin("silent", (hooks) => hooks.summarize.tap(() => null));
		expect((await compact(chat(), only(silent, writer))).summary).toBe("Just this.");
	});

	test.each([
		["rejects", () => Promise.reject(new Error("boom")), "boom"],
		["returns the wrong kind of value", () => "text", "it must return a list of items, or nothing"],
	])("that %s is named with its hook", async (_fault, step, cause) => {
		const faulty = plugin("faulty", (hooks) => hooks.excerpt.tap("trim", step));
		const { error } = await failedCompaction(chat(), only(faulty, writer));
		expect(error.message).toBe(`Plugin "faulty" failed in excerpt (step "trim"): ${cause}`);
	});

	test("of annotate that fails costs only its own section", async () => {
		const adds = (id) =>
			plugin(id, (hooks) => hooks.annotate.tap((sections) => [...sections, { id, title: id, body: id }]));
		const faulty = plugin("faulty", (hooks) => hooks.annotate.tap(() => Promise.reject(new Error("boom"))));
		const { sections, warnings } = await compact(chat(), only(writer, adds("first"), faulty, adds("last")));
		expect(Object.keys(sections)).toEqual(["first", "last"]);
		expect(warnings).toEqual([expect.stringContaining('"faulty" failed in annotate: boom')]);
	});

	test("that ignores a cancel is not waited for", async () => {
		const controller = new AbortController();
		const deaf = plugin("deaf", (hooks) =>
			hooks.annotate.tap(() => new Promise(() => controller.abort(new Error("Escape")))),
		);
		const { error } = await failedCompaction(chat(), { ...only(writer, deaf), signal: controller.signal });
		expect(error.message).toBe("Escape");
	});

	test("that changes an accepted draft has it validated again", async () => {
		const spoil = plugin("spoil", (hooks) => hooks.summarize.after((draft) => ({ ...draft, text: "No sections" })));
		const { error } = await failedCompaction(chat(), { preset: "default", plugin: spoil });
		expect(error.message).toContain("section 1 of six is missing");
	});
});

describe("no checkpoint is committed", () => {
	const committing = (change) =>
		only(
			writer,
			plugin("commit-step", (hooks) => hooks.commit.tap((checkpoint, run) => ({ ...checkpoint, ...change(run) }))),
		);

	test.each([
		["with an unknown cut", () => ({ firstKeptEntryId: "nowhere" }), "not in the current context"],
		[
			"with a cut at a tool result",
			({ session }) => ({ firstKeptEntryId: session.branch[2].id }),
			"separate a tool result",
		],
		["without text", () => ({ summary: " " }), "empty checkpoint"],
		["with details that cannot be stored", () => ({ details: { big: 1n } }), "BigInt"],
	])("%s", async (_fault, change, cause) => {
		expect((await failedCompaction(chat(), committing(change))).error.message).toContain(cause);
	});

	test("with a cut from before the latest compaction", async () => {
		const history = chat().compaction("Earlier").user("More");
		const setup = committing(({ session }) => ({ firstKeptEntryId: session.branch[0].id }));
		expect((await failedCompaction(history, setup)).error.message).toContain("not in the current context");
	});
});

test("state is versioned per plugin, and a slot whose plugin is gone is carried on untouched", async () => {
	const counter = plugin("counter", (hooks) =>
		hooks.commit.tap((_, run) => run.setState({ v: 3, data: (run.state?.data ?? 0) + 1 })),
	);
	const first = await compact(chat(), only(writer, counter));
	const without = await compact(first.commit().user("More"), only(writer));
	const third = await compact(without.commit().user("More"), only(writer, counter));
	expect([first, without, third].map(({ state }) => state.counter)).toEqual([1, 1, 2].map((data) => ({ v: 3, data })));
});

test("a failed annotate.after step, which may be a scrubber, commits nothing", async () => {
	const scrub = () => {
		throw new Error("no dictionary");
	};
	const plugin = { name: "scrubber", apply: (hooks) => hooks.annotate.after(scrub) };
	const { error } = await failedCompaction(conversation().user("Go"), { preset: "instant", plugin });
	expect(error.message).toBe('Plugin "scrubber" failed in annotate.after: no dictionary');
});
