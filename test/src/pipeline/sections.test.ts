import { expect, test } from "vitest";
import { afterSections, brief, checkpointRoom } from "../../../src/kit/index.ts";
import { compact, conversation, sixSections } from "../../../src/testing/index.ts";

const chat = () => conversation().user("Go on.").tool("read", { path: "a.ts" }, "code").assistant("Done.");
const plugin = (apply, name = "mine") => ({ name, apply });
const fill = (_run, room) => "x".repeat(room);

test("sections get their room by rank, and keep the order of their plugins", async () => {
	const { sections, summary } = await compact(chat(), {
		plugin: plugin((hooks) => {
			hooks.provide(checkpointRoom, () => () => 6000);
			hooks.section({ id: "last", title: "Last", rank: 90, least: 200 }, fill);
			hooks.section({ id: "second", title: "Second" }, fill);
			hooks.section({ id: "first", title: "First", rank: 1, needs: () => 3000 }, fill);
		}),
	});
	expect(Object.keys(sections)).toEqual(["last", "second", "first"]);
	expect([sections.first.length, sections.last.length]).toEqual([3000, 200]);
	expect(summary.length).toBeGreaterThan(5500);
	expect(summary.length).toBeLessThanOrEqual(6000);
});

test("a section that fails costs only itself", async () => {
	const { sections, warnings } = await compact(chat(), {
		plugin: plugin((hooks) => {
			hooks.section({ id: "broken", title: "Broken", rank: 1 }, () => Promise.reject(new Error("no luck")));
			hooks.section({ id: "fine", title: "Fine" }, () => "Here.");
		}),
	});
	expect(sections).toEqual({ fine: "Here." });
	expect(warnings).toEqual([expect.stringMatching(/"mine".*no luck/)]);
});

test("changes to the prompt compose, and none costs the log", async () => {
	const plugins = {
		short: plugin((hooks) => hooks.provide(brief, (run) => ({ ...brief(run), words: 800 }))),
		more: plugin((hooks) => hooks.provide(brief, (run) => ({ ...run.shared(brief), more: "Then list the owners." }))),
	};
	const { requests } = await compact(chat(), { preset: "instant", config: { plugins } });
	expect(requests[0].text).toMatch(/Unresolved errors only.*about 800 words.*<\/log>.*Then list the owners/s);
	const last = plugin((hooks) => hooks.provide(afterSections, (run) => [...afterSections(run), "End with a haiku."]));
	const added = await compact(chat(), { preset: "instant", plugin: last });
	expect(added.requests[0].text).toMatch(/<\/log>.*End with a haiku/s);
	const plain = await compact(chat(), { config: { plugins: { short: plugins.short } } });
	expect(plain.requests[0].text).toContain("about 800 words");
});

test.each([
	[
		"validate.before",
		(hooks, step) => hooks.validate.before((verdict) => ({ ...verdict, draft: step(verdict.draft) })),
	],
	["validate", (hooks, step) => hooks.validate.tap((verdict) => ({ ...verdict, draft: step(verdict.draft) }))],
	["validate.after", (hooks, step) => hooks.validate.after((verdict) => ({ ...verdict, draft: step(verdict.draft) }))],
	["summarize.after", (hooks, step) => hooks.summarize.after(step)],
])("steps of %s that scrub the text, or the log's data, both reach the log", async (_hook, tap) => {
	const inText = ({ text, source }) => ({ text: text.replaceAll("ACME", "client"), source });
	const inData = (draft) => ({ ...draft, data: { ...draft.data, log: draft.data.log.replace("Bob", "someone") } });
	const { summary, details } = await compact(chat(), {
		preset: "instant",
		config: { plugins: { data: plugin((hooks) => tap(hooks, inData)), text: plugin((hooks) => tap(hooks, inText)) } },
		replies: [`${sixSections("For ACME.")}\n<log>\nBob chose ACME.\n</log>`],
	});
	expect(details.log.text).toBe("someone chose client.");
	expect(summary).not.toMatch(/ACME|Bob|<log>/);
});

test("the attempt after a rejected answer says what was wrong", async () => {
	const { requests } = await compact(chat(), { replies: [sixSections().replace("## 4.", "Four"), sixSections()] });
	expect(requests.map(({ text }) => text.includes("section 4 of six is missing"))).toEqual([false, true]);
});
