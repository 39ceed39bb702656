/** After a downgrade, or beside a newer copy, nothing in a format that we do not know is misread or overwritten. */
import { expect, test } from "vitest";
import { createBed } from "../bed/index.ts";
import { bedFor, FACT, fixture, PRESETS, padded, releases, WORK } from "./fixtures.ts";

const [RELEASE] = releases();
const NEWER = { v: 99, something: "else" };

test.each([
	["smart-compaction.json", "default", "/smart-compaction disable"],
	["compaction.json", "native", "/compaction-model other/helper"],
	["smart-compaction-trust.json", "default", "/smart-compaction trust"],
	["smart-compaction-calibration.jsonl", "project-state", "/smart-compaction calibration"],
])("a newer %s is left as it is, and the user is told to update", async (name, preset, command) => {
	const bed = await createBed({ smartCompaction: { preset }, files: { ".pi-compactionrc.json": {} } });
	const text = JSON.stringify(name.endsWith(".jsonl") ? NEWER : { version: 2, something: "else" });
	const path = bed.write(bed.agentPath(name), text);
	const pi = await bed.sdk({ session: bed.generate({ tokens: 2000 }), ui: true });
	expect(await pi.command(command)).toContain("Update the extension");
	expect(await pi.prompt("Go on.")).toBe("Done.");
	expect(bed.read(path)).toBe(text);
});

/** Opens a preset's fixture with `change` made to every entry, and compacts it again. */
async function compactAfter(preset: string, change: (entry) => unknown) {
	const bed = await createBed(bedFor(preset));
	const lines = fixture(RELEASE, `${preset}.session.jsonl`, bed.root).trimEnd().split("\n");
	const entries = lines.map((line) => JSON.parse(line));
	for (const entry of entries) change(entry);
	const text = entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
	const session = bed.write(bed.agentPath("newer.jsonl"), text);
	const pi = await bed.sdk({ session, ui: true });
	await pi.command("/smart-compaction");
	await pi.prompt(padded("A new question."));
	const checkpoint = await pi.compact();

	expect(bed.read(session).startsWith(text)).toBe(true);
	expect(pi.extensionErrors).toEqual([]);
	expect(pi.notifications.filter(({ level }) => level === "error")).toEqual([]);
	const asked = bed.provider.requestsOf(({ kind }) => kind.endsWith("summary"));
	expect(preset === "extractive" ? checkpoint.summary : asked.at(-1)?.text).toContain(WORK);
	return checkpoint;
}

test.each(PRESETS)("%s carries on from the text of a checkpoint whose every format is newer", async (preset) => {
	const { details } = await compactAfter(preset, (entry) => {
		if (entry.type === "custom") entry.data = NEWER;
		if (entry.type === "compaction")
			entry.details = { pipeline: NEWER, layout: NEWER, extract: NEWER, selfCompact: NEWER };
	});
	expect(details.pipeline.preset).toBe(preset);
});

test.each([
	["default", "layout"],
	["extractive", "extract"],
])("%s carries on from a checkpoint with a newer %s", async (preset, field) => {
	await compactAfter(
		preset,
		({ type, details }) => type === "compaction" && Object.assign(details, { [field]: NEWER }),
	);
});

test("an unknown plugin's slot is carried on, and facts in a newer slot are found again in the history", async () => {
	const slots = { "retained-identifiers": NEWER, unknown: NEWER };
	const { summary, details } = await compactAfter(
		"default",
		({ type, details }) => type === "compaction" && Object.assign(details.pipeline.state, slots),
	);
	expect(summary).toContain(FACT);
	expect(details.pipeline.state.unknown).toEqual(NEWER);
});
