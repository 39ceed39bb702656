import { expect, test } from "vitest";
import { emit, hold } from "../../bed/index.ts";
import {
	artifact,
	artifactItem,
	artifactsIn,
	ask,
	attached,
	CODEX,
	compacted,
	nativeBed,
	OPENAI,
	PI_SUMMARY,
	padded,
	stored,
	talk,
} from "./support.ts";

const user = (text) => ({ role: "user", content: [{ type: "input_text", text }] });
const entryWith = async (pi, text) =>
	(await pi.entries()).find((entry) => JSON.stringify(entry.message ?? "").includes(text));

test.each([OPENAI, CODEX])("on $provider: prompt, the user's messages, the item, then what is newer", async (model) => {
	const { bed, pi } = await compacted({ model });
	bed.provider.agent.queue(emit(100));

	await pi.prompt("Go on.");

	const [first, second] = bed.provider.requestsOf("agent");
	expect(first.system).not.toBe("");
	expect(first.tools).toContain("read");
	expect(first.body.input.filter(({ role }) => role !== "developer")).toEqual([
		user("Never push to main."),
		user(padded("The kept question.")),
		artifactItem("first"),
		user("Go on."),
	]);
	expect(second.body.input.slice(0, -2)).toEqual(first.body.input);
	expect(second.status).toBe(200);
});

test("a new message that repeats a covered one is still sent", async () => {
	const { bed, pi } = await compacted();

	const request = await ask(bed, pi, padded("The kept question."));

	expect(request.body.input.at(-1)).toEqual(user(padded("The kept question.")));
	expect(artifactsIn(request)).toEqual(["first"]);
});

test("the user's messages are kept newest first, within a tenth of the window", async () => {
	const bed = await nativeBed({ model: { ...OPENAI, contextWindow: 30_000 } });
	const long = `Start ${"word ".repeat(4000)}end`;
	const session = talk(bed).user(long).assistant("Read.").user(padded("Newest.")).assistant("Yes.");
	const pi = await bed.sdk({ session });

	await pi.compact();
	await attached(pi);

	const [{ artifact }] = await stored(pi);
	expect(artifact.retained.slice(-2)).toEqual([
		expect.stringMatching(/^Start .*more characters in entry \w+].* end$/s),
		padded("Newest."),
	]);
	expect(artifact.retained.join("").length).toBeLessThan(12_100);
});

test("survives a restart and a fork", async () => {
	const { bed, pi } = await compacted();
	await pi.prompt("Before the fork.");
	const { id } = await entryWith(pi, "Before the fork.");
	await pi.close();

	const restarted = await bed.rpc({ session: pi.sessionFile });
	expect(artifactsIn(await ask(bed, restarted))).toEqual(["first"]);

	await restarted.send({ type: "fork", entryId: id });
	const request = await ask(bed, restarted, "In the fork.");
	expect(artifactsIn(request)).toEqual(["first"]);
	expect(request.text).not.toContain("Before the fork.");
});

test.each([
	["openai", "sibling"],
	["other", "main"],
])("%s/%s gets the text summary, and the first model its artifact again", async (provider, id) => {
	const { bed, pi } = await compacted({ models: [{ provider, id }] });

	await pi.setModel(provider, id);
	const away = await ask(bed, pi, "While away.");
	await pi.setModel("openai", "main");
	const back = await ask(bed, pi);

	expect(artifactsIn(away)).toEqual([]);
	expect(away.text).toContain(PI_SUMMARY);
	expect(artifactsIn(back)).toEqual(["first"]);
	expect(back.text).toContain("While away.");
});

test("/tree to a point before the compaction sends the plain history", async () => {
	const { bed, pi } = await compacted();

	await pi.session.navigateTree((await entryWith(pi, "The early answer.")).id);
	const request = await ask(bed, pi);

	expect(artifactsIn(request)).toEqual([]);
	expect(request.text).toContain("content of the old file");
});

test("/tree to a point between the compaction and a late artifact still uses it", async () => {
	const bed = await nativeBed({ model: OPENAI });
	const remote = hold(artifact("late"));
	bed.provider.remoteCompaction.queue(remote);
	const pi = await bed.sdk({ session: talk(bed) });
	await pi.compact();
	await pi.prompt("Meanwhile.");
	remote.release();
	await attached(pi);

	await pi.session.navigateTree((await entryWith(pi, "Meanwhile.")).id);

	expect(artifactsIn(await ask(bed, pi))).toEqual(["late"]);
});

test.each([
	["a kept message", "The kept answer.", []],
	["a summarized message", "Never push to main.", []],
	["a newer message", "Newer.", ["first"]],
])("an edit of %s is honoured", async (_name, text, artifacts) => {
	const { bed, pi } = await compacted();
	await pi.prompt("Newer.");
	pi.session.sessionManager.appendContextEdit((await entryWith(pi, text)).id, { content: "Withdrawn." });

	const request = await ask(bed, await pi.restart());

	expect(artifactsIn(request)).toEqual(artifacts);
	expect(request.text).not.toContain(text);
});

test("when another extension changes the kept messages, the text summary serves", async () => {
	const pruning = `export default (pi) => pi.on("context", ({ messages }) => ({
		messages: messages.map((m) => (m.role === "toolResult" ? { ...m, content: [{ type: "text", text: "Pruned." }] } : m)),
	}));`;
	const { bed, pi } = await compacted({ before: [pruning] });

	const request = await ask(bed, pi);

	expect(artifactsIn(request)).toEqual([]);
	expect(request.text).toContain("Pruned.");
});

test("the next compaction includes the artifact, and its own takes over", async () => {
	const { bed, pi } = await compacted();
	await pi.prompt(padded("More."));
	bed.provider.remoteCompaction.queue(artifact("second"));
	// The same text twice makes Pi name the first compaction in its event.
	const [{ summary }] = await pi.compactions();

	await pi.compact();
	await attached(pi, 2);

	expect((await pi.compactions())[1].summary).toBe(summary);
	const remote = bed.provider.lastRequest("remote-compaction");
	expect(artifactsIn(remote)).toEqual(["first"]);
	expect(remote.text).not.toContain(PI_SUMMARY);
	const request = await ask(bed, pi);
	expect(artifactsIn(request)).toEqual(["second"]);
	expect(request.text).toContain("Never push to main.");
});

test("an entry of an unknown version or a damaged one is ignored", async () => {
	const { bed, pi } = await compacted();
	const [data] = await stored(pi);
	for (const damaged of [null, { ...data, artifact: {} }, { ...data, v: 2 }]) {
		pi.session.sessionManager.appendCustomEntry("pi-compaction-responses", damaged);
	}
	const restarted = await pi.restart();

	expect((await ask(bed, restarted)).text).toContain(PI_SUMMARY);
	expect(restarted.extensionErrors).toEqual([]);
});

test("computed sections of other plugins reach the model beside the artifact", async () => {
	const plugins = `{ "file-lists": { use: "builtin:file-lists" } }`;
	const { bed, pi } = await compacted({ plugins, target: { model: "other/helper" } });

	const request = await ask(bed, pi);

	expect(artifactsIn(request)).toEqual(["first"]);
	expect(request.text).toMatch(/<recorded id="files">[^<]*changed\.ts/);
	expect(request.text).not.toContain(PI_SUMMARY);
});

test.each([
	["OpenAI", OPENAI],
	["Codex", CODEX],
])("on %s, changes of tools and effort inside the conversation do not stop the replay", async (_name, model) => {
	const compat = { supportsMidConvoSystemMessages: true, supportsAdditionalTools: true, supportsMidConvoEffort: true };
	const bed = await nativeBed({ model: { ...model, compat }, thinking: "low" });
	const pi = await bed.sdk({ session: talk(bed) });
	await pi.prompt(padded("One more."));
	await pi.compact();
	await attached(pi);

	pi.session.setThinkingLevel("high");
	pi.session.setActiveToolsByName(["read", "grep"]);
	const request = await ask(bed, pi);

	expect(artifactsIn(request)).toHaveLength(1);
	const later = request.body.input.slice(request.body.input.findIndex(({ type }) => type === "compaction"));
	expect(later.find(({ type }) => type === "additional_tools").tools).toMatchObject([{ name: "grep" }]);
	expect(later.findLast(({ type }) => type === "configuration_update").reasoning).toEqual({ effort: "high" });
	expect(bed.provider.lastRequest("remote-compaction").text).not.toContain("the place of");
});
