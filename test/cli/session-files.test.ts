import { truncateSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { compactSession, inspectSession } from "../../src/library/index.ts";
import { createBed, readEntries, SessionBuilder } from "../bed/index.ts";

/** A header and ten messages, so that message n is on line n + 1. */
function tenMessages(): string[] {
	const session = new SessionBuilder();
	for (let turn = 1; turn <= 5; turn++) session.user(`Question ${turn} \u2028 한글`).assistant(`Answer ${turn}`);
	return session.toJsonl().trimEnd().split("\n");
}

async function inspect(content: string | Uint8Array) {
	const bed = await createBed();
	return inspectSession(bed.write("session.jsonl", content), { agentDir: bed.agentDir });
}

test("a BOM, CRLF, blank lines and a missing last line end change nothing", async () => {
	const lines = tenMessages();
	const clean = await inspect(`${lines.join("\n")}\n`);
	expect(clean).toMatchObject({ entries: 10, damage: [] });
	expect(await inspect(`\ufeff\r\n${lines.join("\r\n \r\n")}`)).toEqual(clean);
});

test("a line longer than a read keeps its characters whole", async () => {
	const { parts } = await inspect(new SessionBuilder().user("한".repeat(1_000_000)).toJsonl());
	expect(parts).toEqual([{ name: "user messages", count: 1, tokens: 750_000 }]);
});

test.for([1, 2, 3])("format version %i is compacted, and written out as the current one", async (version) => {
	const bed = await createBed();
	const [header, ...entries] = tenMessages().map((line) => JSON.parse(line));
	entries[6].message = {
		role: version < 3 ? "hookMessage" : "custom",
		customType: "note",
		content: "A note",
		timestamp: 0,
	};
	const cut = version === 1 ? { firstKeptEntryIndex: 5 } : { firstKeptEntryId: entries[4].id };
	entries[8] = { ...entries[8], type: "compaction", message: undefined, summary: "Earlier", tokensBefore: 9, ...cut };
	const stored = version === 1 ? entries.map(({ id, parentId, ...rest }) => rest) : entries;
	const text = [{ ...header, version: version === 1 ? undefined : version }, ...stored]
		.map((entry) => JSON.stringify(entry))
		.join("\n");
	const file = bed.write("old.jsonl", text);
	const options = { agentDir: bed.agentDir, keepRecentTokens: 1, out: `${file}.new` };

	await compactSession(file, options);

	const sent = bed.provider.requests[0].text;
	expect(["Question 2", "Question 3", "A note", "Earlier"].map((part) => sent.includes(part))).toEqual([
		false,
		true,
		true,
		true,
	]);
	expect(bed.read(file)).toBe(text);
	expect(await inspectSession(options.out, options)).toMatchObject({ formatVersion: 3, damage: [] });
	expect(readEntries(options.out).at(-1).type).toBe("compaction");
});

describe("damage", () => {
	const damageOf = async (lines: string[]) =>
		(await inspect(lines.join("\n"))).damage.map(({ line, cutOff }) => [line, cutOff.messages]);

	test("each damaged line is charged with the history that it cuts off", async () => {
		expect(await damageOf(tenMessages().with(3, '{"type":"mess').with(8, "null"))).toEqual([
			[4, 2],
			[9, 4],
		]);
		expect(await damageOf(tenMessages().with(4, "x").with(5, "x"))).toEqual([
			[5, 0],
			[6, 3],
		]);
	});

	test("a torn last line and a stray line cut off nothing", async () => {
		expect(await damageOf([...tenMessages().toSpliced(3, 0, "stray"), '{"type":'])).toEqual([
			[4, 0],
			[13, 0],
		]);
	});

	test("a deleted line is reported at its child", async () => {
		expect(await damageOf(tenMessages().toSpliced(5, 1))).toEqual([[6, 4]]);
	});

	test("a stray line is not blamed for a later gap", async () => {
		expect(await damageOf(tenMessages().toSpliced(8, 1).toSpliced(2, 0, "stray"))).toEqual([
			[3, 0],
			[10, 7],
		]);
	});

	test("a message under another type is reported, and still links its neighbours", async () => {
		const lines = tenMessages();
		expect(await damageOf(lines.with(4, lines[4].replace('"type":"message"', '"type":"Message"')))).toEqual([[5, 0]]);
	});

	test("valid JSON on which Pi would crash counts as damaged", async () => {
		const lines = tenMessages();
		expect(await damageOf(lines.with(2, JSON.stringify({ ...JSON.parse(lines[2]), message: null })))).toEqual([[3, 1]]);
	});

	test("a compaction warns of it and still runs", async () => {
		const bed = await createBed();
		const warnings = [];
		const file = bed.write("session.jsonl", tenMessages().with(3, "x").join("\n"));
		await compactSession(file, {
			agentDir: bed.agentDir,
			keepRecentTokens: 1,
			onWarning: (text) => warnings.push(text),
		});
		expect(warnings).toEqual([expect.stringMatching(/^Line 4 is damaged: .* cuts off 2 earlier messages/)]);
	});
});

test.for([
	["an empty file", "", "is empty"],
	["another kind of file", "name,age\n", "line 1 is not a session header"],
	["UTF-16", Buffer.from(`\ufeff${tenMessages().join("\n")}`, "utf16le"), "UTF-8"],
	["a newer format", tenMessages().join("\n").replace('"version":3', '"version":9'), "format version 9"],
	["two sessions in one file", [...tenMessages(), ...tenMessages()].join("\n"), "second session begins at line 12"],
	["a loop", tenMessages().join("\n").replace('"parentId":null', '"parentId":"00000005"'), "its own ancestor"],
] as const)("%s is refused with the cause", async ([, content, cause]) => {
	await expect(inspect(content)).rejects.toMatchObject({ kind: "input", message: expect.stringContaining(cause) });
});

test("a file above the size limit is refused unread", async () => {
	const file = (await createBed()).write("huge.jsonl", "not read\n");
	truncateSync(file, 1_000_000_001);
	await expect(inspectSession(file)).rejects.toThrow("limit of 1 GB");
});
