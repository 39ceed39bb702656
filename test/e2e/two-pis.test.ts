/** Pi resumes at a file's last line, so what an idle Pi adds late decides whose turn the next one sees. */
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { describe, expect, test } from "vitest";
import { createBed, hold, summaryText } from "../bed/index.ts";

const DRAFT = `${summaryText()}\n<log>\nA line\n</log>`;

const customTypes = async (pi) => (await pi.entries()).map(({ customType }) => customType);

/** Returns what the file has gained since this turn. The answer is longer than one read of the file's end. */
async function turnOfSecondPi(bed, session: string) {
	bed.provider.agent.queue(`THE SECOND ANSWER${" é".repeat(5000)}`);
	const second = await bed.sdk({ session, extension: false });
	await second.prompt("Two");
	await second.close();
	const { length } = readFileSync(session, "utf8");
	return () => readFileSync(session, "utf8").slice(length);
}

describe.each([
	["instant", "summary", DRAFT],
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
		const added = await turnOfSecondPi(bed, session);
		if (ms) await sleep(ms);
		late.release();
		await sleep(200);
		await first.close();
		expect(added()).toBe("");

		const third = await bed.sdk({ session, extension: false });
		await third.prompt("Three");
		expect(bed.provider.lastRequest("agent").text.includes("THE SECOND ANSWER")).toBe(true);
	});

	test("stores its work when it is alone, and the session is named from the list of `/resume`", async () => {
		const { late, session, first } = await atWork();
		SessionManager.open(session).appendSessionInfo("A name");
		await sleep(100);
		late.release();
		const type = preset === "instant" ? "pi-compaction-draft" : "pi-compaction-state";
		await expect.poll(() => customTypes(first)).toContain(type);
	});
});

describe("an idle Pi whose draft is ready", () => {
	async function withDraft() {
		const bed = await createBed({ smartCompaction: { preset: "instant", prepareAtTokens: 50_000 } });
		bed.provider.summary.always(DRAFT);
		const session = bed.sessionFile(bed.generate({ tokens: 45_000 }));
		const first = await bed.sdk({ session, ui: true });
		await first.prompt("One");
		await expect.poll(() => customTypes(first)).toContain("pi-compaction-draft");
		const answers = (await first.entries()).filter(({ message }) => message?.role === "assistant");
		return { bed, session, first, answers };
	}

	test.each([
		["a change of preset", (pi) => pi.command("/smart-compaction preset default")],
		["/tree", (pi, answers) => pi.session.navigateTree(answers.at(-3).id)],
	])("stores no fate after a second Pi's turn, when %s drops the draft", async (_name, drop) => {
		const { bed, session, first, answers } = await withDraft();
		const added = await turnOfSecondPi(bed, session);
		await drop(first, answers);
		await first.close();
		expect(added()).toBe("");
	});

	test("stores the fate when it is alone, and /tree goes back to where the draft began", async () => {
		const { first, answers } = await withDraft();
		await first.session.navigateTree(answers.at(-1).id);
		expect(await customTypes(first)).toContain("pi-compaction-draft-fate");
	});
});

test("an idle Pi stops refreshing its cache after a second Pi's turn", async () => {
	// A refresh is due ten seconds before the cache lapses.
	const bed = await createBed({
		settings: { cacheWarming: "idle" },
		model: { promptCache: { short: 12 }, cost: { input: 50, output: 50, cacheRead: 1, cacheWrite: 60 } },
	});
	const session = bed.sessionFile(bed.generate({ tokens: 45_000 }));
	const first = await bed.sdk({ session, ui: true });
	await first.prompt("One");
	await expect.poll(() => readFileSync(session, "utf8"), { timeout: 10_000 }).toContain('"cache_warm"');

	const added = await turnOfSecondPi(bed, session);
	await sleep(2500);
	expect(added()).toBe("");
});
