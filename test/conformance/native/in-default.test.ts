import { join } from "node:path";
import { expect, test } from "vitest";
import { emit, hold, httpError, summaryText } from "../../bed/index.ts";
import {
	artifact,
	artifactsIn,
	ask,
	attached,
	compacted,
	nativeBed,
	OPENAI,
	PI_SUMMARY,
	stored,
	talk,
} from "./support.ts";

const base = "default";
const target = { model: "other/helper" };
const withTarget = `{ "configured-target": { use: "builtin:configured-target", before: "cached-conversation" } }`;
const withRemote = `{ "responses-compaction": { use: "builtin:responses-compaction" } }`;
const lowThreshold = { thresholdMode: "hard", hardLimitTokens: 12_000 };

test("configured-target writes Pi's format, which the six-section check lets pass", async () => {
	const bed = await nativeBed({ base, plugins: withTarget, target });
	const pi = await bed.sdk({ session: talk(bed) });

	await pi.compact();

	expect(bed.provider.requests).toMatchObject([{ kind: "pi-summary", model: "helper" }]);
	const [{ summary }] = await pi.compactions();
	expect(summary).toContain(PI_SUMMARY);
	expect(summary).toContain('<recorded id="files">');
});

test.each([
	["no override", undefined, ["summary"]],
	["a failure", target, ["pi-summary", "summary"]],
])("after %s, configured-target leaves the summary to the next strategy", async (_name, target, kinds) => {
	const bed = await nativeBed({ base, plugins: withTarget, target });
	bed.provider.summary.always(({ kind }) => (kind === "summary" ? summaryText() : httpError(500)));
	const pi = await bed.sdk({ session: talk(bed) });

	await pi.compact();

	expect(bed.provider.requests.map(({ kind }) => kind)).toEqual(kinds);
});

test("configured-target also serves a compaction in the middle of a run", async () => {
	const bed = await nativeBed({ base, plugins: withTarget, target, smartCompaction: lowThreshold });
	bed.provider.agent.queue(emit(60_000));
	const pi = await bed.sdk({ session: talk(bed) });

	await pi.prompt("Work.");

	expect(pi.eventsOf("compaction_start")).toMatchObject([{ reason: "threshold" }]);
	expect((await pi.compactions())[0].summary).toContain("Turn Context (split turn)");
});

test("responses-compaction replays its artifact with the computed sections", async () => {
	const { bed, pi } = await compacted({ base, plugins: withRemote });

	const request = await ask(bed, pi);

	expect(artifactsIn(request)).toEqual(["first"]);
	expect(request.text).toContain('<recorded id="files">');
	expect(request.text).not.toContain("Resume anchor");
});

test("responses-compaction also runs beside a compaction in the middle of a run", async () => {
	const bed = await nativeBed({ base, plugins: withRemote, model: OPENAI, smartCompaction: lowThreshold });
	bed.provider.remoteCompaction.queue(artifact("boundary"));
	const pi = await bed.sdk({ session: talk(bed) });
	bed.provider.agent.queue(emit(60_000), () => attached(pi).then(() => ({ ...emit(10), usage: { input: 10 } })));

	await pi.prompt("Work.");

	expect(pi.eventsOf("compaction_start")).toMatchObject([{ reason: "threshold" }]);
	const request = bed.provider.lastRequest("agent");
	expect(request.status).toBe(200);
	expect(artifactsIn(request)).toEqual(["boundary"]);
	expect(request.tokens).toBeLessThan(12_000);
});

test("when the compaction in the middle of a run fails, the remote request is aborted", async () => {
	const bed = await nativeBed({ base, plugins: withRemote, model: OPENAI, smartCompaction: lowThreshold });
	const remote = hold(artifact("unused"));
	bed.provider.remoteCompaction.queue(remote);
	bed.provider.summary.always(() => remote.request.then(() => httpError(401)));
	bed.provider.agent.queue(emit(60_000));
	const pi = await bed.sdk({ session: talk(bed), ui: true });

	await pi.prompt("Work.");

	const request = await remote.request;
	await request.done;
	expect(request.aborted).toBe(true);
	expect(await stored(pi)).toEqual([]);
});

test("beside a draft made in the background, the remote request waits until the draft is used", async () => {
	const ahead = JSON.stringify(join(import.meta.dirname, "../../../plugins/triggers/prepare-ahead.ts"));
	const plugins = `{ ...${withRemote}, "prepare-ahead": { use: ${ahead} } }`;
	const bed = await nativeBed({ base, plugins, model: OPENAI, smartCompaction: { prepareAtTokens: 12_000 } });
	const draft = hold(summaryText());
	bed.provider.summary.queue(draft);
	bed.provider.remoteCompaction.queue(artifact("ahead"));
	const pi = await bed.sdk({ session: bed.generate({ tokens: 20_000 }) });

	await pi.prompt("Work.");
	await draft.request;
	await pi.prompt("While drafting.");
	expect(bed.provider.requestsOf("remote-compaction")).toEqual([]);
	draft.release();
	await pi.compact();
	await attached(pi);

	expect(bed.provider.requestsOf("summary")).toHaveLength(1);
	expect(bed.provider.lastRequest("remote-compaction").text).toContain("While drafting.");
	expect(artifactsIn(await ask(bed, pi))).toEqual(["ahead"]);
});
