/** Writes this release's fixtures by running the real Pi: `node test/formats/generate.ts`. Old ones are never redone. */
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Bed, type BedOptions, callTool, emit, httpError, image, logIfAsked, summaryText } from "../bed/standalone.ts";
import { sessionWith } from "../plugins/triggers/journals.ts";
import * as content from "./fixtures.ts";

const { ARTIFACT, FACT, FIXTURES, PAST_SESSION, PIN, PRESETS, RETIRED_PIN, ROOT, RULE, WORK, bedFor, padded } = content;
const repository = resolve(import.meta.dirname, "../..");
const folder = join(FIXTURES, JSON.parse(readFileSync(join(repository, "package.json"), "utf8")).version);
assert(!existsSync(folder), `${folder} exists. Raise the package's version first.`);
const files = new Map<string, string>();

/** Runs `use` in a new Pi, then keeps its session, or the file of that name in its agent directory. */
async function record(name: string, options: BedOptions, use: (pi, bed: Bed) => Promise<unknown>): Promise<void> {
	const bed = await Bed.open(options);
	try {
		// Pi's own system prompt names the folder in which Pi is installed.
		const pi = await bed.rpc({ args: ["--system-prompt", "You are a coding agent."] });
		await use(pi, bed);
		const { sessionFile } = await pi.state();
		await pi.close();
		const text = bed.read(name.endsWith(".session.jsonl") ? sessionFile : bed.agentPath(name));
		assert(!text.includes(repository), `${name} holds a path of this machine`);
		files.set(name, text.replaceAll(bed.root, ROOT));
	} finally {
		await bed.close();
	}
}

async function commands(pi, ...lines: string[]): Promise<void> {
	for (const line of lines) await pi.command(line.startsWith("/") ? line : `/smart-compaction ${line}`);
}

await record("smart-compaction.json", {}, (pi) =>
	commands(
		pi,
		...["preset instant", "threshold hard", "hard-limit 150k", "percent 80", "max-bytes 3mb", "prepare-at 90k"],
		"/compaction-model other/helper",
	),
);
await record("compaction.json", { smartCompaction: { preset: "native" } }, (pi) =>
	commands(pi, "/compaction-model other/helper"),
);
await record("smart-compaction-trust.json", { files: { ".pi-compactionrc.json": {} } }, (pi) => commands(pi, "trust"));
await record("smart-compaction-calibration.jsonl", bedFor("project-state"), (pi, bed) => {
	const bands = [30, 30, 40, 40].map((edits, band) => [edits, [3, 3, 8, 12][band]]);
	const past = bed.write(bed.agentPath(PAST_SESSION.name), sessionWith(bands).toJsonl());
	utimesSync(past, PAST_SESSION.changedAt, PAST_SESSION.changedAt);
	return commands(pi, "calibration");
});

await record("byte-limit.session.jsonl", bedFor("default"), async (pi, bed) => {
	bed.provider.agent.queue("Hello.", httpError(413));
	await pi.prompt("Hello.");
	await pi.prompt("Look.", { images: [image()] });
});

for (const preset of PRESETS) {
	await record(
		`${preset}.session.jsonl`,
		{ ...bedFor(preset), files: { "a.ts": "one\n" } },
		async (pi, { provider }) => {
			const isStored = (type: string) => (event) => event.entry?.customType === type;
			provider.summary.always(summaryText({ progress: WORK }));
			provider.remoteCompaction.always({ items: [{ type: "compaction", encrypted_content: ARTIFACT }] });
			provider.state.always('{"edits": []}').queue(({ lastText }) => {
				const rule = { op: "add", kind: "rule", message: / · (\w+) · \w+\] Never/.exec(lastText)?.[1] };
				return JSON.stringify({ edits: [rule, { op: "add", kind: "work", text: WORK }] });
			});
			provider.agent.queue({ toolCalls: [{ name: "read", args: { path: "a.ts" } }] }, WORK);
			await pi.prompt(RULE);
			if (preset === "project-state") await pi.waitForEvent(isStored("pi-compaction-state"));
			if (preset === "instant") await commands(pi, `pin ${PIN}`, `pin ${RETIRED_PIN}`, "unpin 2");
			await pi.prompt(padded("The kept question."));
			await pi.compact();
			if (preset === "native") await pi.waitForEvent(isStored("pi-compaction-responses"));
		},
	);
}

await record("revised.session.jsonl", bedFor("instant"), async (pi, { provider }) => {
	provider.agent.queue(httpError(400, "prompt is too long: 190000 tokens > 150000 maximum"));
	provider.summary.always(`${summaryText({ progress: WORK })}\n<log>\n${content.LOGGED}\n</log>`);
	await pi.prompt(RULE);
	await pi.prompt(padded("The kept question."));
	await pi.compact();
	pi.answer(({ prefill }) => prefill.replace(WORK, content.EDITED).replaceAll(FACT, "anything"));
	await commands(pi, "edit");
});

const RELAY = `export default (pi) => {
	pi.registerCommand("relay", { handler: (text) => pi.sendUserMessage(text) });
	const execute = async (_id, { prompt }, _signal, _update, { ui }) => ({
		content: [{ type: "text", text: await ui.input(prompt) }],
	});
	pi.registerTool({ name: "clarify", label: "clarify", description: "Asks", parameters: { type: "object" }, execute });
};`;
await record("sources.session.jsonl", { ...bedFor("instant"), before: [RELAY] }, async (pi, { provider }) => {
	const settled = pi.nextEvent("agent_settled");
	await commands(pi, `/relay ${content.RELAYED}`);
	await settled;
	pi.answer(content.ANSWERED);
	provider.agent.queue(callTool("clarify", { prompt: "Which region?" }));
	await pi.prompt(RULE);
});

await record("left-out.session.jsonl", { files: { "a.txt": content.REFUSED } }, async (pi, { provider }) => {
	provider.agent.always(({ text }) => (text.includes(content.REFUSED) ? httpError(400, "Filtered.") : "Done."));
	provider.agent.queue(callTool("read", { path: "a.txt" }));
	await pi.prompt("Read it.");
	await pi.prompt("Go on.");
});

await record("pruned.session.jsonl", content.PRUNING, async (pi, { provider }) => {
	provider.agent.queue(callTool("read", { path: "a.txt" }), ...Array.from({ length: 12 }, () => emit(4000)));
	await pi.prompt("Work.");
});

const SMALL_WINDOW = {
	...bedFor("default"),
	model: { contextWindow: 16_000 },
	files: { "a.txt": padded("").repeat(6) },
};
await record("loop.session.jsonl", SMALL_WINDOW, async (pi, { provider }) => {
	provider.agent.always(({ text }) =>
		text.includes(content.LOOP_NOTICE) ? WORK : callTool("read", { path: "a.txt" }),
	);
	await pi.prompt(RULE);
});

await record("draft.session.jsonl", content.DRAFTING, async (pi, { provider }) => {
	const isStored = (event) => event.entry?.customType === "pi-compaction-draft";
	// The first draft is used, and the second waits.
	for (const [index, progress] of [WORK, content.DRAFTED].entries()) {
		provider.summary.always((request) => summaryText({ progress }) + logIfAsked(request));
		while (pi.eventsOf(isStored).length <= index) {
			await pi.prompt(padded("Go on."));
			if ((await pi.command("/smart-compaction")).includes("drafting now")) await pi.waitForEvent(isStored, index + 1);
		}
	}
});

await record("handoff.session.jsonl", bedFor("instant"), async (pi, { provider }) => {
	provider.summary.always(`${summaryText()}\n<log>\n${content.LOGGED}\n</log>`);
	await pi.prompt(RULE);
	await commands(pi, `pin ${PIN}`, "handoff Go on.");
});

mkdirSync(folder, { recursive: true });
for (const [name, text] of files) writeFileSync(join(folder, name), text);
console.log(`Wrote ${files.size} fixtures to ${folder}`);
