/** Pi resumes at a file's last line, so what an idle Pi adds late decides whose turn the next one sees. */
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { createBed, hold, summaryText } from "../bed/index.ts";

test.each([
	["instant", "summary", `${summaryText()}\n<log>\nA line\n</log>`],
	["project-state", "state", '{"edits": []}'],
])("an idle Pi under %s leaves the turn of a second Pi on the branch", async (preset, kind, answer) => {
	const bed = await createBed({ smartCompaction: { preset, prepareAtTokens: 50_000 } });
	const late = hold(answer);
	bed.provider[kind].queue(late);
	const session = bed.sessionFile(bed.generate({ tokens: 45_000 }));
	const first = await bed.sdk({ session, ui: true });
	await first.prompt("One");
	await late.request;

	bed.provider.agent.queue({ text: "THE SECOND ANSWER", delayMs: 600 });
	const second = await bed.sdk({ session, extension: false });
	await second.prompt("Two");
	await second.close();
	late.release();
	await sleep(200);
	await first.close();

	const third = await bed.sdk({ session, extension: false });
	await third.prompt("Three");
	expect(bed.provider.lastRequest("agent").text.includes("THE SECOND ANSWER")).toBe(true);
});
