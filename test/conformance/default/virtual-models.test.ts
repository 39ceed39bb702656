import { expect, test } from "vitest";
import { createBed } from "../../bed/index.ts";

/** A router that is listed under the session's provider, and states no limits of its own. */
const routeTo = (provider, id) => (api) =>
	api.registerVirtualModel({
		provider: "loop",
		id: "auto",
		name: "Auto",
		route: (_request, ctx) => ({ model: ctx.modelRegistry.find(provider, id), thinkingLevel: "medium" }),
	});

test("a session on a virtual model is summarized from the cache of the model that answered", async () => {
	const bed = await createBed();
	const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }), inline: [routeTo("other", "helper")] });
	await pi.setModel("loop", "auto");
	await pi.prompt("Work");
	await pi.compact();
	expect(bed.provider.requestsOf("summary")).toMatchObject([{ provider: "other" }]);
	expect((await pi.compactions())[0].details.cachedRequest.cacheRead).toBeGreaterThan(35_000);
});

test("a virtual summarizer is asked for the full length, and sees no credentials", async () => {
	const bed = await createBed({
		smartCompaction: { model: "loop/auto" },
		settings: { compaction: { keepRecentTokens: 1 } },
	});
	const session = bed.session().user('Use password = "dummy-Pa55word-here"').assistant("Ok").user("Next");
	await (await bed.sdk({ session, inline: [routeTo("other", "helper")] })).compact();
	const { provider, text } = bed.provider.lastRequest("summary");
	expect(provider).toBe("other");
	expect(text).toContain("about 1500 words");
	expect(text).toContain("Use password");
	expect(text).not.toContain("dummy-Pa55word-here");
});
