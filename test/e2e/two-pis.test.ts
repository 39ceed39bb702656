/** Pi resumes at a file's last line, so what an idle Pi adds late decides whose turn the next one sees. */
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { createBed, hold, summaryText } from "../bed/index.ts";

describe.each([
	["instant", "summary", `${summaryText()}\n<log>\nA line\n</log>`],
	["project-state", "state", '{"edits": []}'],
])("an idle Pi under %s", (preset, kind, answer) => {
	/** Its background request is open, and more work has come up since that was sent. */
	async function atWork() {
		const bed = await createBed({ smartCompaction: { preset, prepareAtTokens: 50_000 } });
		const late = hold(answer);
		bed.provider[kind].always(answer).queue(late);
		const session = bed.sessionFile(bed.generate({ tokens: 45_000 }));
		const first = await bed.sdk({ session, ui: true });
		await first.prompt("One");
		await late.request;
		await first.prompt("And another thing");
		await sleep(150);
		return { bed, late, session, first };
	}

	test.each([0, 150])("leaves a second Pi's turn on the branch when its answer comes %d ms later", async (ms) => {
		const { bed, late, session, first } = await atWork();
		bed.provider.agent.queue("THE SECOND ANSWER");
		const second = await bed.sdk({ session, extension: false });
		await second.prompt("Two");
		const written = readFileSync(session, "utf8");
		if (ms) await sleep(ms);
		late.release();
		await sleep(200);
		await Promise.all([first.close(), second.close()]);
		expect(readFileSync(session, "utf8").slice(written.length)).toBe("");

		const third = await bed.sdk({ session, extension: false });
		await third.prompt("Three");
		expect(bed.provider.lastRequest("agent").text.includes("THE SECOND ANSWER")).toBe(true);
	});

	test("stores its work when it is alone", async () => {
		const { late, first } = await atWork();
		late.release();
		const stored = async () => (await first.entries()).map(({ customType }) => customType);
		await expect.poll(stored).toContain(preset === "instant" ? "pi-compaction-draft" : "pi-compaction-state");
	});
});
