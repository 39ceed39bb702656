import { expect, test } from "vitest";
import { hold, image } from "../../bed/index.ts";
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
	outcome,
	PI_SUMMARY,
	padded,
	stored,
	talk,
} from "./support.ts";

test.each([OPENAI, CODEX])("on $provider, the request is an ordinary turn's plus the trigger", async (model) => {
	const headers = { "x-codex-beta-features": "another" };
	const bed = await nativeBed({ model: { ...model, headers }, thinking: "high", target: { model: "other/helper" } });
	const pi = await bed.sdk({ session: talk(bed) });
	const turn = await ask(bed, pi, padded("One more."));

	await pi.compact();
	await attached(pi);

	const { body, headers: sent, usage } = bed.provider.lastRequest("remote-compaction");
	const { input, max_output_tokens: _limit, ...settings } = turn.body;
	expect(body).toMatchObject({ ...settings, store: false, stream: true, tool_choice: "auto" });
	expect(body.input.slice(0, -2)).toEqual(input);
	expect(body.input.slice(-2)).toEqual([
		expect.objectContaining({ role: "assistant" }),
		{ type: "compaction_trigger" },
	]);
	expect(sent).toMatchObject({
		"x-codex-beta-features": "another,remote_compaction_v2",
		session_id: pi.session.sessionId,
	});
	expect(usage.cacheRead).toBeGreaterThan(0);
	expect(JSON.stringify(await pi.entries())).not.toContain("compaction_trigger");
});

test.each([
	{ provider: "loop", api: "openai-responses" },
	{ provider: "openai", api: "openai-completions" },
	{ provider: "openai", api: "openai-codex-responses" },
])("$provider with $api makes no remote request", async (model) => {
	const bed = await nativeBed({ model });
	const pi = await bed.sdk({ session: talk(bed) });

	await pi.compact();
	await pi.prompt("Go on.");

	expect(bed.provider.requests.map(({ kind }) => kind)).toEqual(["pi-summary", "agent"]);
});

test("a focused /compact stays local, and the older artifact is no longer sent", async () => {
	const { bed, pi } = await compacted();
	await pi.prompt(padded("More."));

	await pi.compact("Only the tests.");
	const request = await ask(bed, pi);

	expect(bed.provider.requestsOf("remote-compaction")).toHaveLength(1);
	expect(artifactsIn(request)).toEqual([]);
	expect(request.text).toContain(PI_SUMMARY);
});

test("so does every compaction while the instructions setting is set", async () => {
	const { bed, pi } = await compacted();
	await pi.prompt("/smart-compaction instructions Keep all SQL.");
	await pi.prompt(padded("More."));

	await pi.compact();

	expect(artifactsIn(await ask(bed, pi))).toEqual([]);
	expect(bed.provider.requestsOf("remote-compaction")).toHaveLength(1);
});

test("starts alongside the summary, is stored under the compaction's id, and is billed once", async () => {
	const bed = await nativeBed({ model: OPENAI });
	const local = hold("## Goal\nLocal.");
	bed.provider.summary.queue(local);
	bed.provider.remoteCompaction.queue({ ...artifact("first"), text: "Ignored.", usage: { output: 700 } });
	const pi = await bed.sdk({ session: talk(bed) });
	const before = (await pi.stats()).tokens.output;

	const compacting = pi.compact();
	await pi.waitForEvent((event) => event.entry?.type === "usage");
	expect(await stored(pi)).toEqual([]);
	local.release();
	await compacting;
	await attached(pi);

	const [{ id }] = await pi.compactions();
	expect(await stored(pi)).toMatchObject([{ v: 1, compactionId: id, artifact: { item: artifactItem("first") } }]);
	expect((await pi.stats()).tokens.output - before).toBe(700 + (await local.request).usage.output);
});

test("the grace period blocks no prompt, and a late artifact loses no newer message", async () => {
	const bed = await nativeBed({ model: OPENAI });
	const remote = hold(artifact("late"));
	bed.provider.remoteCompaction.queue(remote);
	const pi = await bed.sdk({ session: talk(bed) });

	await pi.compact();
	expect((await ask(bed, pi, "Meanwhile.")).text).toContain(PI_SUMMARY);
	remote.release();
	await attached(pi);
	const request = await ask(bed, pi);

	expect(artifactsIn(request)).toEqual(["late"]);
	expect(request.messages.slice(-3).map(({ text }) => text)).toEqual(["Meanwhile.", "Done.", "Go on."]);
});

test("the grace period starts when the compaction ends, and then the request is aborted", async () => {
	const bed = await nativeBed({ model: OPENAI, plugins: `{ "responses-compaction": { options: { graceMs: 0 } } }` });
	const remote = hold(artifact("late"));
	bed.provider.remoteCompaction.queue(remote);
	bed.provider.summary.queue(() => remote.request.then(() => PI_SUMMARY));
	const pi = await bed.sdk({ session: talk(bed), ui: true });

	await pi.compact();
	const request = await remote.request;
	await request.done;

	expect(request.aborted).toBe(true);
	expect(await outcome(pi)).toContain("the grace period ran out");
	expect(await stored(pi)).toEqual([]);
});

test("an unanswered request does not keep print mode from exiting", async () => {
	const settings = { compaction: { reserveTokens: 190_000, keepRecentTokens: 500 } };
	const bed = await nativeBed({ model: OPENAI, settings });
	const remote = hold(artifact("never"));
	bed.provider.remoteCompaction.queue(remote);
	bed.provider.summary.queue(() => remote.request.then(() => PI_SUMMARY));
	bed.provider.agent.queue({ text: "Finished.", usage: { input: 20_000 } });

	const run = await bed.print(padded("Work."), { session: talk(bed) });

	expect(run).toMatchObject({ exitCode: 0, stdout: "Finished.\n", stderr: "" });
	expect(run.compactions).toHaveLength(1);
});

test("a new session during the grace period aborts the request and gets nothing of it", async () => {
	const bed = await nativeBed({ model: OPENAI });
	const remote = hold(artifact("never"));
	bed.provider.remoteCompaction.queue(remote);
	const pi = await bed.rpc({ session: talk(bed) });
	await pi.compact();
	const request = await remote.request;

	await pi.send({ type: "new_session" });
	await request.done;

	expect(request.aborted).toBe(true);
	expect(await pi.prompt("Hello.")).toBe("Done.");
	expect(await stored(pi)).toEqual([]);
	expect(pi.stderr).toBe("");
});

test("sends neither blocked images nor hidden shell commands", async () => {
	const bed = await nativeBed({ model: OPENAI, settings: { images: { blockImages: true } } });
	const session = talk(bed)
		.bash("cat private", "for my eyes only", { excludeFromContext: true })
		.user(padded("Look."), [image(), image()])
		.assistant("Seen.");
	const pi = await bed.sdk({ session });

	await pi.compact();
	await attached(pi);

	expect(JSON.stringify(bed.provider.lastRequest("remote-compaction").body)).not.toMatch(/input_image|my eyes/);
	expect(artifactsIn(await ask(bed, pi))).toHaveLength(1);
});

test("what another extension redacted from the last request is neither sent nor replayed", async () => {
	const redacting = `export default (pi) => pi.on("before_provider_request", ({ payload }) =>
		JSON.parse(JSON.stringify(payload).replaceAll("Never push", "[redacted]")));`;
	const bed = await nativeBed({ model: OPENAI, before: [redacting] });
	const pi = await bed.sdk({ session: talk(bed) });
	await pi.prompt(padded("One more."));

	await pi.compact();
	await attached(pi);
	const request = await ask(bed, pi);

	expect(bed.provider.lastRequest("remote-compaction").text).toContain("[redacted] to main.");
	expect(artifactsIn(request)).toHaveLength(1);
	expect(request.text).not.toContain("Never push");
});

test("an overflow is recovered from, although the remote request overflows too", async () => {
	const bed = await nativeBed({ model: OPENAI, provider: { contextWindow: 8000 } });
	const session = talk(bed).tool("bash", { command: "cat log" }, "line ".repeat(8000)).assistant("Long.");
	const pi = await bed.sdk({ session, ui: true });

	expect(await pi.prompt(padded("Go on."))).toBe("Done.");

	expect(pi.eventsOf("compaction_start")).toMatchObject([{ reason: "overflow" }]);
	expect(await outcome(pi)).toContain("failed");
});
