import { expect, test } from "vitest";
import { emit } from "../../bed/index.ts";
import { ask, nativeBed, OPENAI, PI_SUMMARY, padded, talk } from "./support.ts";

test("adds no threshold of its own", async () => {
	const bed = await nativeBed({
		model: OPENAI,
		target: { model: "other/helper" },
		smartCompaction: { preset: "native", thresholdMode: "hard", hardLimitTokens: 2000 },
	});
	bed.provider.agent.queue(emit(40_000), emit(40_000));
	const pi = await bed.sdk({ session: talk(bed) });

	await pi.prompt("Work.");

	expect(await pi.compactions()).toEqual([]);
	expect(bed.provider.requests.map(({ kind }) => kind)).toEqual(["agent", "agent", "agent"]);
});

test.each([true, false])(
	"follows Pi's threshold with compaction.enabled %s, and sends no continuation",
	async (enabled) => {
		const bed = await nativeBed({
			target: { model: "other/helper" },
			settings: { compaction: { enabled, reserveTokens: 190_000, keepRecentTokens: 500 } },
		});
		bed.provider.agent.queue({ text: "Finished.", usage: { input: 20_000 } });
		const pi = await bed.sdk({ session: talk(bed) });

		await pi.prompt(padded("Work."));
		await pi.idle();

		expect(pi.eventsOf("compaction_start").map(({ reason }) => reason)).toEqual(enabled ? ["threshold"] : []);
		expect(bed.provider.requestsOf("pi-summary").map(({ model }) => model)).toEqual(enabled ? ["helper"] : []);
		expect(bed.provider.requestsOf("agent")).toHaveLength(1);
	},
);

test("old shadow entries stay in the file and out of every request", async () => {
	const bed = await nativeBed({ model: OPENAI });
	const session = talk(bed).custom("pi-smart-compaction-shadow", { summary: "From the shadow." });
	const pi = await bed.sdk({ session });

	await pi.compact();
	const request = await ask(bed, pi);

	expect(request.text).toContain("Go on.");
	expect((await pi.compactions())[0].summary).toContain(PI_SUMMARY);
	expect(JSON.stringify(bed.provider.requests.map(({ body }) => body))).not.toContain("shadow");
	expect(JSON.stringify(await pi.entries()).match(/pi-smart-compaction-shadow/g)).toHaveLength(1);
	expect(pi.extensionErrors).toEqual([]);
});

test("/smart-compaction switches back to another preset", async () => {
	const bed = await nativeBed();
	const pi = await bed.sdk({ session: talk(bed), ui: true });

	await pi.command("/smart-compaction preset default");
	await pi.compact();

	expect(bed.provider.requests.map(({ kind }) => kind)).toEqual(["summary"]);
});
