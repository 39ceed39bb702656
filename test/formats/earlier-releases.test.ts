/** Whatever a release has stored must keep its effect. If one of these fails, fix the code, not the fixture. */
import { readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { formatCount } from "../../src/index.ts";
import { createBed } from "../bed/index.ts";
import * as content from "./fixtures.ts";

const { ARTIFACT, FACT, PAST_SESSION, PIN, PRESETS, RETIRED_PIN, RULE, WORK, bedFor, fixture, padded } = content;

test("the latest fixtures hold every type of entry that the manual lists", () => {
	const release = content.releases().at(-1);
	const stored = readdirSync(join(content.FIXTURES, release)).map((name) => fixture(release, name, ""));
	const page = readFileSync(join(import.meta.dirname, "../../docs/formats.md"), "utf8");
	const types = page.match(/pi-compaction-[a-z-]+/g);
	expect(types.filter((type) => !stored.some((text) => text.includes(`"customType":"${type}"`)))).toEqual([]);
});

describe.each(content.releases())("written by %s", (release) => {
	async function bedWith(name: string, options: object = {}) {
		const bed = await createBed(options);
		bed.write(bed.agentPath(name), fixture(release, name, bed.root));
		return bed;
	}

	async function open(name: string, preset = name, options: object = bedFor(preset)) {
		const bed = await createBed(options);
		bed.provider.state.always('{"edits": []}');
		const session = bed.write(bed.agentPath("old.jsonl"), fixture(release, `${name}.session.jsonl`, bed.root));
		const pi = await bed.sdk({ session, ui: true });
		const compactAgain = async () => {
			await pi.prompt(padded("A new question."));
			return pi.compact();
		};
		return { bed, pi, compactAgain };
	}

	test("the settings", async () => {
		const bed = await bedWith("smart-compaction.json");
		const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }), ui: true });
		const status = await pi.command("/smart-compaction");
		for (const value of ["150,000 tokens", "3,000,000 bytes", "from 90k"]) expect(status).toContain(value);
		expect((await pi.compact()).details.pipeline.preset).toBe("instant");
		expect(bed.provider.lastRequest("summary").model).toBe("helper");
	});

	test("the native preset's summarizer", async () => {
		const bed = await bedWith("compaction.json", { smartCompaction: { preset: "native" } });
		await (await bed.sdk({ session: bed.generate({ tokens: 40_000 }) })).compact();
		expect(bed.provider.lastRequest("pi-summary").model).toBe("helper");
	});

	test("the trust in a project", async () => {
		const files = { ".pi-compactionrc.json": { extends: "extractive" } };
		const bed = await bedWith("smart-compaction-trust.json", { files });
		const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }) });
		expect((await pi.compact()).details.pipeline.source).toBe("extractive");
	});

	test("the calibration", async () => {
		const name = "smart-compaction-calibration.jsonl";
		const bed = await bedWith(name, bedFor("project-state"));
		const { size } = JSON.parse(bed.read(bed.agentPath(name)).split("\n")[1]);
		// It looks unchanged but holds no edit, so the counts can only come from the fixture.
		const past = bed.write(bed.agentPath(PAST_SESSION.name), " ".repeat(size));
		utimesSync(past, PAST_SESSION.changedAt, PAST_SESSION.changedAt);
		const pi = await bed.sdk({ ui: true });
		expect(await pi.command("/smart-compaction calibration")).toContain("Threshold: 100k tokens");
	});

	test("a learned byte limit", async () => {
		const { pi } = await open("byte-limit", "default");
		expect(await pi.command("/smart-compaction")).toContain("Learned request limit");
	});

	test.skipIf(release === "0.1.0")("a log, an edit and a learned window", async () => {
		const { pi, compactAgain } = await open("revised", "instant");
		expect(await pi.command("/smart-compaction context")).toContain("of 150k");
		expect(await pi.command("/smart-compaction undo")).toContain("earlier text");
		expect((await compactAgain()).summary).toContain(content.LOGGED);
	});

	describe.skipIf(["0.1.0", "0.2.0"].includes(release))("since 0.3.0", () => {
		test("what an edit removed", async () => {
			const { summary } = await (await open("revised", "instant")).compactAgain();
			expect(summary).toContain("Never deploy anything");
			expect(summary).not.toContain(FACT);
		});

		test("who wrote a message, and who gave a result", async () => {
			const { summary } = await (await open("sources", "instant")).compactAgain();
			expect(summary).toContain(content.ANSWERED);
			expect(summary).not.toContain(content.RELAYED);
		});

		// A release that changes the preset's plugins outdates the draft, as a user's change does.
		test.runIf(release === content.releases().at(-1))("a draft, and the fate of another", async () => {
			const { bed, pi } = await open("draft", "instant", content.DRAFTING);
			await pi.prompt("Go on.");
			expect(bed.provider.lastRequest("agent").text).toContain(content.DRAFTED);
			expect(bed.provider.requestsOf("summary")).toEqual([]);
			expect(await pi.command("/smart-compaction stats")).not.toContain("unknown");
		});

		test("a handoff whose source is gone", async () => {
			const { pi, compactAgain } = await open("handoff", "instant");
			await pi.prompt(padded("Go on."));
			const { summary } = await compactAgain();
			for (const carried of [RULE, PIN, content.LOGGED]) expect(summary).toContain(carried);
		});

		test("what a provider refused", async () => {
			const { bed, pi } = await open("left-out", "default");
			await pi.prompt("Go on.");
			expect(bed.provider.lastRequest("agent").text).not.toContain(content.REFUSED);
		});

		test("a notice of a loop, which is not the user's word", async () => {
			const { bed, pi, compactAgain } = await open("loop", "instant");
			await pi.prompt("Go on.");
			expect(bed.provider.lastRequest("agent").text).toContain(content.LOOP_NOTICE);
			const { summary } = await compactAgain();
			expect(summary).toContain(RULE);
			expect(summary).not.toContain(content.LOOP_NOTICE);
		});

		test("what was pruned, and the size that was left", async () => {
			const { bed, pi } = await open("pruned", "instant", content.PRUNING);
			const { tokens } = (await pi.entries()).findLast(({ customType }) => /pruned-size/.test(customType)).data;
			expect(await pi.command("/smart-compaction context")).toContain(formatCount(tokens));
			await pi.prompt("Go on.");
			expect(bed.provider.lastRequest("agent").text).not.toContain(content.CLEARED);
		});
	});

	test.each(PRESETS)("a checkpoint of %s is known as ours, and the next one builds on it", async (preset) => {
		const { bed, pi, compactAgain } = await open(preset);
		expect(await pi.command("/smart-compaction")).toMatch(/Last compaction: .* → .* tokens/);
		const { summary } = await compactAgain();
		const hasSummarizer = preset !== "extractive" && preset !== "project-state";
		const asked = () => bed.provider.lastRequest(({ kind }) => kind.endsWith("summary")).text;
		expect(hasSummarizer ? asked() : summary).toContain(WORK);
		expect(pi.extensionErrors).toEqual([]);
	});

	test("the layout and the protected facts", async () => {
		const { bed, pi } = await open("default");
		expect(await pi.command("/smart-compaction last")).toContain(`- ${FACT}`);
		await pi.prompt(padded("A new question."));
		const restarted = await pi.restart();
		expect((await restarted.compact()).summary).toContain(`- ${FACT}`);
		expect(bed.provider.lastRequest("summary").text).not.toContain("Files, most recent first");
	});

	test("pins, and one that was retired", async () => {
		const { summary } = await (await open("instant")).compactAgain();
		expect(summary).toContain(PIN);
		expect(summary).not.toContain(RETIRED_PIN);
	});

	test("an extractive digest is added to, not quoted as an earlier summary", async () => {
		const { details } = await (await open("extractive")).compactAgain();
		expect(details.extract.replies[0].text).toBe(WORK);
	});

	test("a Responses artifact", async () => {
		const { bed, pi } = await open("native");
		await pi.prompt("Go on.");
		const { input } = bed.provider.lastRequest("agent").body;
		expect(input).toContainEqual(expect.objectContaining({ encrypted_content: ARTIFACT }));
	});

	test("the project state", async () => {
		const { summary, details } = await (await open("project-state")).compactAgain();
		expect(details.selfCompact).toMatchObject({ summary: "state", rules: 1 });
		expect(summary).toContain(RULE);
	});
});
