import { expect, test } from "vitest";
import { callTool, hold, httpError } from "../../bed/index.ts";
import {
	artifact,
	artifactItem,
	artifactsIn,
	ask,
	compacted,
	nativeBed,
	OPENAI,
	outcome,
	PI_SUMMARY,
	stored,
	talk,
} from "./support.ts";

const target = { model: "other/helper" };
const summarizers = (bed) => bed.provider.requestsOf("pi-summary").map(({ model }) => model);

test.each([
	["an outage", httpError(500, "Down for now"), /Down for now/],
	["a refused login", httpError(401, "Bad key"), /Bad key/],
	["an empty answer", { text: "" }, /empty/],
	["an answer cut short", { text: "## Goal\nHalf", stop: "length" }, /cut off/],
	["a tool call", { ...callTool("read"), text: "Let me look." }, /called a tool/],
])("after %s from the target, Pi's own summarizer runs once", async (_name, reply, cause) => {
	const bed = await nativeBed({ target });
	bed.provider.summary.queue(reply);
	const pi = await bed.sdk({ session: talk(bed), ui: true });

	await pi.compact();

	expect(summarizers(bed)).toEqual(["helper", "main"]);
	expect(await pi.compactions()).toMatchObject([{ fromHook: false, summary: expect.stringContaining(PI_SUMMARY) }]);
	expect(pi.notifications).toEqual([{ level: "warning", message: expect.stringMatching(cause) }]);
});

test.each([
	["the target", target, "helper"],
	["Pi", undefined, "main"],
])("a cancel while %s summarizes aborts both requests and starts no other", async (_name, target, model) => {
	const bed = await nativeBed({ model: OPENAI, target });
	const [local, remote] = [hold("Too late."), hold(artifact("late"))];
	bed.provider.summary.queue(local);
	bed.provider.remoteCompaction.queue(remote);
	const pi = await bed.sdk({ session: talk(bed) });

	const compacting = pi.compact();
	const requests = await Promise.all([local.request, remote.request]);
	pi.session.abortCompaction();

	await expect(compacting).rejects.toThrow();
	await Promise.all(requests.map(({ done }) => done));
	expect(requests.map(({ aborted }) => aborted)).toEqual([true, true]);
	expect(summarizers(bed)).toEqual([model]);
	expect(await pi.compactions()).toEqual([]);
});

test("when Pi's summary fails too, the remote request is aborted", async () => {
	const bed = await nativeBed({ model: OPENAI });
	const remote = hold(artifact("late"));
	bed.provider.remoteCompaction.queue(remote);
	bed.provider.summary.queue(() => remote.request.then(() => httpError(400, "No")));
	const pi = await bed.sdk({ session: talk(bed) });

	await expect(pi.compact()).rejects.toThrow();

	const request = await remote.request;
	await request.done;
	expect(request.aborted).toBe(true);
});

test.each([
	["an error", httpError(400, "Unknown item type")],
	["no item", { text: "Hello." }],
	["two items", { items: [artifactItem("one"), artifactItem("two")] }],
	["an empty item", artifact("")],
	["an incomplete response", { ...artifact("half"), stop: "length" }],
	["a dropped connection", { ...artifact("half"), text: "Some text.", drop: "mid-stream" }],
])("after %s from the endpoint, the text summary serves", async (_name, reply) => {
	const bed = await nativeBed({ model: OPENAI });
	bed.provider.remoteCompaction.queue(reply);
	const pi = await bed.sdk({ session: talk(bed), ui: true });

	await pi.compact();

	expect(await outcome(pi)).toContain("failed");
	expect(await stored(pi)).toEqual([]);
	expect((await ask(bed, pi)).text).toContain(PI_SUMMARY);
	expect(pi.extensionErrors).toEqual([]);
});

test.each([
	httpError(500, "Server error"),
	httpError(400, "Invalid value", "invalid_value"),
	httpError(400, "The encrypted content for item rs_1 could not be verified.", "invalid_encrypted_content"),
])("a replay that fails with $error.message is not retried, and the artifact stays in use", async (reply) => {
	const { bed, pi } = await compacted();
	bed.provider.agent.queue(reply);

	await pi.prompt("Go on.");
	expect(bed.provider.requestsOf("agent")).toHaveLength(1);

	expect(artifactsIn(await ask(bed, pi))).toEqual(["first"]);
});
