import { describe, expect, test } from "vitest";
import { createBed } from "../../bed/index.ts";

const LAST = "/smart-compaction last";
const URL = "https://example.test/runbook/7";

async function setUp(smartCompaction) {
	const bed = await createBed({ smartCompaction, settings: { compaction: { keepRecentTokens: 500 } } });
	const session = bed
		.session()
		.user(`Never push. Follow ${URL}`)
		.tool("bash", { command: "ls" }, "a.ts\n".repeat(4000));
	session.assistant("Listed.").user("word ".repeat(600)).assistant("Noted.");
	return bed.sdk({ session, ui: true });
}

describe("/smart-compaction last", () => {
	test("shows what was kept, carried, repaired and left to recall, also after a restart", async () => {
		const pi = await setUp({ preset: "instant" });
		expect(await pi.command(LAST)).toBe("Nothing has been compacted on this branch.");
		const { details } = await pi.compact();
		await pi.prompt("A later message.");

		const report = await pi.command(LAST);
		expect(report).toMatch(/^Replaced: 4 messages, about 5k tokens$/m);
		expect(report).toMatch(/^Kept as they were: 2 messages/m);
		expect(report).toMatch(/^Left to recall: 4 messages/m);
		expect(report).toContain("Carried verbatim: 1 of your 1 message");
		expect(report).toContain(`Repaired: 1 identifier that the summary had dropped\n  - ${URL}`);
		expect(report).toMatch(/^Time: [\d.]+ m?s; the agent waited [\d.]+ m?s$/m);
		expect(details.pipeline.usage.cost.total).toBeGreaterThan(0);
		expect(report).toContain(`Cost: $${details.pipeline.usage.cost.total.toFixed(4)}`);
		expect(await (await pi.restart()).command(LAST)).toBe(report);
	});

	test("counts only the latest compaction as replaced, and promises no tool that is missing", async () => {
		const pi = await setUp({ preset: "default" });
		await pi.compact();
		await pi.prompt("more ".repeat(600));
		await pi.compact();
		const report = await pi.command(LAST);
		expect(report).toContain("Replaced: 2 messages");
		expect(report).toMatch(/Only in the session's history: 6 messages.*no recall tool/);
	});

	test("counts the messages that project-state carries", async () => {
		const pi = await setUp({ preset: "project-state" });
		await pi.compact();
		expect(await pi.command(LAST)).toContain("Carried verbatim: 1 of your messages");
	});

	test("describes a compaction that Pi wrote", async () => {
		const pi = await setUp({ enabled: false });
		await pi.compact();
		const report = await pi.command(LAST);
		expect(report).toContain("Written by: Pi");
		expect(report).toContain("Kept as they were: 2 messages");
		expect(report).toMatch(/Time: not recorded\nCost: \$0\.\d+/);
	});
});
