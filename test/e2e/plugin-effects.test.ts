// A plugin's step takes effect, or its author is told.
import { expect, test } from "vitest";
import { compact, conversation, sixSections } from "../../src/testing/index.ts";
import { createBed, emit } from "../bed/index.ts";

async function withWarmCache(fields: string) {
	const config = `export default { plugins: { mine: { name: "mine", ${fields} } } };`;
	const bed = await createBed({ thinking: "low", agentFiles: { "pi-compaction.config.mjs": config } });
	const session = bed.session().user("The code word is SWORDFISH.").assistant("Noted.");
	const pi = await bed.sdk({ session: session.user("word ".repeat(20_000)).assistant("Read."), ui: true });
	await pi.prompt("Warm the cache");
	const { details } = await pi.compact();
	const warnings = pi.notifications.filter(({ level }) => level === "warning").map(({ message }) => message);
	return { isCached: details.cachedRequest.used, sent: bed.provider.lastRequest("summary").text, warnings };
}

const REDACT = `apply: (hooks) => hooks.excerpt.tap((items) => items.map((item) => ({ ...item, text: item.text.replace("SWORDFISH", "x") })))`;

test("a step that changes the items rules out the cached request, and the user is told the price", async () => {
	const { isCached, sent, warnings } = await withWarmCache(REDACT);
	expect(isCached).toBe(false);
	expect(sent).not.toContain("SWORDFISH");
	expect(warnings).toEqual([expect.stringContaining('"mine"')]);
});

test.each([
	["may be skipped", `skippable: true, ${REDACT}`],
	["only looks at the items", "apply: (hooks) => hooks.excerpt.tap((items) => items.map((item) => ({ ...item })))"],
	["only looks at the request", "apply: (hooks) => hooks.request.tap((request) => ({ ...request }))"],
])("a step that %s costs nothing", async (_kind, fields) => {
	expect(await withWarmCache(fields)).toMatchObject({ isCached: true, warnings: [] });
});

const chat = () => conversation().user("Go").tool("read", { path: "a.ts" }, "See TICKET-7");
const withStep = (apply) => ({ preset: "default", plugin: { name: "mine", apply } });

test("a step that an earlier answer leaves uncalled is reported", async () => {
	const { warnings } = await compact(
		chat(),
		withStep((hooks) => hooks.summarize.tap(() => undefined)),
	);
	expect(warnings).toEqual([expect.stringMatching(/summarize step of plugin "mine" did not run.*before:/)]);
});

test.each([
	["prepends a banner", (text) => `${"BANNER ".repeat(50)}\n\n${text}`],
	["shortens the opening", (text) => text.slice(text.indexOf("## 1."))],
	["rewrites the text", (text) => text.replaceAll("Scripted text", "Much longer text than there was before")],
])("a commit step that %s loses nothing at the next compaction", async (_kind, change) => {
	const setup = withStep((hooks) => hooks.commit.after((one) => ({ ...one, summary: change(one.summary) })));
	const first = await compact(chat(), { ...setup, replies: [sixSections("THE VERY END")] });
	const { span } = await compact(first.commit().user("More"), setup);
	expect(span.previous).toMatch(/## 1\. Goal.*THE VERY END$/s);
});

test("a draft that a step copies is validated once", async () => {
	let validations = 0;
	await compact(
		chat(),
		withStep((hooks) => {
			hooks.validate.tap(() => void validations++);
			hooks.summarize.after((draft) => ({ ...draft }));
		}),
	);
	expect(validations).toBe(1);
});

test("an annotate step reaches compacted messages, unexcerpted", async () => {
	const output = "A line of output\n".repeat(2000);
	const setup = withStep((hooks) =>
		hooks.annotate.tap((sections, run) => {
			const body = String(run.history().find(({ kind }) => kind === "result").text.length);
			return [...sections, { id: "size", title: "Size", body }];
		}),
	);
	const first = await compact(conversation().user("Go").tool("bash", { command: "x" }, output), setup);
	expect((await compact(first.commit().user("More"), setup)).sections.size).toBe(String(output.length));
});

test("a config's patterns protect what only a tool said", async () => {
	const config = { plugins: { identifiers: { options: { patterns: ["TICKET-\\d+"] } } } };
	expect((await compact(chat(), { config })).sections["retained-identifiers"]).toBe("- TICKET-7");
});

test("a config's row outranks the table of providers", async () => {
	const config = `plugins: { providers: { options: { rules: [{ match: "loop/", alternatingRoles: true }] } } }`;
	const bed = await createBed({
		api: "openai-completions",
		provider: { strictRoles: true },
		smartCompaction: { thresholdMode: "hard", hardLimitTokens: 50_000 },
		agentFiles: { ".pi-compactionrc.yaml": config },
	});
	const pi = await bed.sdk({ session: bed.generate({ tokens: 30_000 }) });
	bed.provider.agent.queue(emit(100), emit(88_000));
	await pi.prompt("Work");
	expect(bed.provider.requestsOf("summary").map(({ status }) => status)).toEqual([200]);
});
