import { expect, test } from "vitest";
import { createBed, httpError, summaryText } from "../../bed/index.ts";

async function leaveBranch(preset: string, reply = summaryText({ goal: "TRIED A CACHE" })) {
	const bed = await createBed({ smartCompaction: { preset } });
	bed.provider.summary.always((request) => (request.kind === "summary" ? reply : "By Pi."));
	const session = bed.session().user("ON THE TRUNK").assistant("Yes.");
	const fork = session.lastId;
	session.user("Try a cache, and never push.").tool("write", { path: "cache.ts", content: "x" }, "Written");
	const pi = await bed.sdk({ session: session.assistant("It is slower."), ui: true });
	await pi.session.navigateTree(fork, { summarize: true, customInstructions: "the timings" });
	const { summary } = (await pi.entries()).find(({ type }) => type === "branch_summary");
	return { bed, pi, summary };
}

test("instant summarizes the branch alone, with the user's words and its files", async () => {
	const { bed, summary } = await leaveBranch("instant");
	expect(summary).toMatch(/TRIED A CACHE.*Try a cache, and never push\..*cache\.ts/s);
	expect(bed.provider.lastRequest("summary").text).toContain("the timings");
	expect(summary + bed.provider.lastRequest("summary").text).not.toContain("ON THE TRUNK");
});

test("extractive calls no model", async () => {
	const { bed, summary } = await leaveBranch("extractive");
	expect(summary).toContain("Try a cache, and never push.");
	expect(bed.provider.requests).toEqual([]);
});

test("default leaves it to Pi", async () => {
	const { bed, summary } = await leaveBranch("default");
	expect(summary).not.toContain("<recorded");
	expect(bed.provider.requestsOf("summary")).toEqual([]);
});

test("if our request fails, Pi writes the summary", async () => {
	const { pi, summary } = await leaveBranch("instant", httpError(401));
	expect(summary).not.toContain("<recorded");
	expect(pi.notifications).toMatchObject([{ level: "warning", message: expect.stringContaining("to Pi") }]);
});
