// The user can correct all that a checkpoint carries, and what they remove stays out.

import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { callTool, createBed, emit, logIfAsked, summaryText } from "../../bed/index.ts";

const URL = "https://wrong.example/deploy";
const TOKEN = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;

async function open(preset, options = {}, session = undefined) {
	const settings = { compaction: { keepRecentTokens: 300 } };
	const bed = await createBed({ smartCompaction: { preset }, settings, ...options });
	const pi = await bed.sdk({ ui: true, session });
	const run = (line) => pi.command(`/smart-compaction ${line}`);
	return {
		bed,
		pi,
		run,
		/** Some work, then a compaction whose summarizer answers with `log` and `sections`. */
		async round({ say = "Go on.", log = undefined, sections = {} } = {}) {
			bed.provider.agent.queue(emit(3000), emit(3000));
			await pi.prompt(say);
			bed.provider.summary.always((request) => summaryText(sections) + logIfAsked(request, log));
			return (await pi.compact()).summary;
		},
		edit(change) {
			pi.answer(({ prefill }) => change(prefill));
			return run("edit");
		},
		async seen() {
			await pi.prompt("Next.");
			return bed.provider.lastRequest("agent").text;
		},
	};
}

describe("a line of an older log", () => {
	const FIRST = "Schema\n! user approved dropping INVOICES\nadded an index";

	test.each(["status", "preset default", "disable"])(
		"is corrected after %s, and nothing else changes",
		async (command) => {
			const { pi, run, round, edit, seen } = await open("instant");
			await round({ say: "MYRULE: never push.", log: FIRST });
			const before = await round({ log: "Later\nported the importer" });
			await run(command);
			await edit((text) => text.replace("user approved dropping INVOICES", "nobody approved a drop"));
			expect((await pi.compactions()).at(-1).summary).toBe(
				before.replace("user approved dropping INVOICES", "nobody approved a drop"),
			);

			await run("enable");
			await run("preset instant");
			await run("redo");
			await round();
			const context = await seen();
			expect(context).toContain("Schema\n! nobody approved a drop\nadded an index");
			expect(context).not.toContain("INVOICES");
			expect(await run("recall approved")).not.toContain("INVOICES");
		},
	);

	test("is back after undo, in later checkpoints too", async () => {
		const { run, round, edit } = await open("instant");
		await round({ log: FIRST });
		await edit((text) => text.replace(/<log>.*<\/log>/s, ""));
		expect(await run("show")).not.toContain("INVOICES");
		await run("undo");
		expect(await round()).toContain("INVOICES");
	});

	test("that the user adds is kept as typed, however long or repetitive", async () => {
		const { round, edit } = await open("instant");
		await round({ log: "Schema\nlogged" });
		const typed = [
			...Array(40).fill("TODO check row"),
			...Array.from({ length: 3000 }, (_, n) => `note ${n}`),
			"```",
			"END",
		].join("\n");
		await edit((text) => text.replace("logged", `logged\n${typed}`));
		expect(await round()).toContain(typed);
	});

	test("goes from that part alone, and may be true later", async () => {
		const { round, edit } = await open("instant");
		await round({ log: "One\n! use cents\nfirst" });
		await round({ log: "Two\n! use cents\n! migrated\nsecond" });
		await edit((text) => text.replace("Two\n! use cents\n! migrated", "Two"));
		expect(await round({ log: "Three\n! migrated" })).toMatch(/One\n! use cents.*Two\nsecond.*Three\n! migrated/s);
	});

	test("stays as reworded when redo writes that log again", async () => {
		const { run, round, edit } = await open("instant");
		await round({ log: FIRST });
		await edit((text) => text.replace("approved", "REFUSED"));
		await run("redo");
		expect(await round()).toContain("! user REFUSED dropping INVOICES\nadded");
	});

	test("keeps the part that was not shown", async () => {
		const agentFiles = { ".pi-compactionrc.yaml": "plugins: { log: { options: { maxChars: 2000 } } }" };
		const { run, round, edit } = await open("instant", { agentFiles });
		const facts = (name) => Array.from({ length: 40 }, (_, n) => `${name} fact ${n * 7919} in m${n}.ts.`);
		await round({ log: `Shcema. ${facts("A").join(" ")} ZEBRA` });
		for (const name of ["B", "C"]) await round({ log: facts(name).join("\n") });
		await edit((text) => text.replace("Shcema", "Schema"));
		expect(await round()).toContain("shortened: Schema.");
		expect(await run("recall ZEBRA")).toContain("log-1");
	});

	test("is corrected in a checkpoint of 0.2.0", async () => {
		const file = join(import.meta.dirname, "../../formats/fixtures/0.2.0/revised.session.jsonl");
		const line = "Chose integer cents.";
		const { round, edit } = await open("instant", {}, file);
		await edit((text) => text.replaceAll(line, "MY CORRECTION").replaceAll("without asking.", "without asking ME."));
		const next = await round();
		expect(next).toContain("MY CORRECTION");
		expect(next).not.toContain(line);
		expect(next).toMatch(/\n- Never deploy \w+ without asking ME\./);
	});
});

describe.each(["instant", "extractive", "project-state"])("under %s, a copied message", (preset) => {
	test("loses what the user removes, with its earlier copies", async () => {
		const { round, edit } = await open(preset);
		await round({ say: "The door code is OPENSESAME, and use tabs." });
		expect(await round({ say: "The door code is OPENSESAME, and use tabs." })).toContain("OPENSESAME");
		await edit((text) => text.replaceAll("The door code is OPENSESAME, and use", "Use"));
		const next = await round();
		expect(next).toContain("Use tabs.");
		expect(next).not.toContain("OPENSESAME");
	});

	test("has its credentials masked, once it is no longer the request under way", async () => {
		const { round } = await open(preset);
		await round({ say: `Use ${TOKEN} once.` });
		const next = await round();
		expect(next).toContain("Use [masked] once.");
		expect(next).not.toContain(TOKEN);
	});
});

describe.each(["default", "instant"])("under %s, an identifier", (preset) => {
	test("that is deleted from the text or the retained ones stays out, until the user gives it again", async () => {
		const { bed, round, edit } = await open(preset);
		await round({ sections: { decisions: `Deploy to ${URL} at 10.9.9.9.` } });
		expect(await round({ sections: { decisions: "At 10.9.9.9." } })).toContain(`- ${URL}`);
		await edit((text) => text.replace(`- ${URL}`, "").replace("At 10.9.9.9.", "On staging."));
		await round();
		expect(await round()).not.toMatch(/wrong\.example|10\.9\.9\.9/);
		expect(bed.provider.lastRequest("summary").text).not.toContain(URL);
		expect(await round({ say: `It is ${URL} after all.` })).toContain(`- ${URL}`);
	});

	test("that is corrected is carried on", async () => {
		const { round, edit } = await open(preset);
		await round({ say: `Deploy to ${URL}` });
		await edit((text) => text.replace(`- ${URL}`, "- https://right.example/deploy"));
		expect(await round()).toContain("- https://right.example/deploy");
	});

	test("stays out once a context edit has removed its message", async () => {
		const { pi, round } = await open(preset);
		expect(await round({ say: `Oops: ${URL}` })).toContain(URL);
		pi.session.sessionManager.appendContextEdit(
			(await pi.entries()).find(({ message }) => message?.role === "user").id,
			null,
		);
		expect(await round()).not.toContain(URL);
	});

	test("is not taken from a skill's text or a signed URL", async () => {
		const { round } = await open(preset);
		const skill = `<skill name="ship" location="/s/SKILL.md">\nSee ${URL}\n</skill>\n\n`;
		await round({ say: `${skill}Load https://files.example/dump?token=9f8e7d6c5b4a39281706f5e4Zz into 10.1.2.3` });
		const next = await round();
		expect(next).toContain("- 10.1.2.3");
		expect(next).not.toMatch(/wrong\.example|9f8e7d6c/);
	});
});

test("an edit of Pi's own summary keeps its lists of files, also for Pi's next one", async () => {
	const { bed, pi, round, edit, seen } = await open("native");
	bed.provider.agent.queue(callTool("write", { path: "zebra.ts", content: "y" }));
	await pi.prompt("Write it.");
	await round();
	await edit((text) => `ONE MORE LINE\n${text}`);
	expect(await seen()).toMatch(/ONE MORE LINE.*zebra\.ts/s);
	expect(await round()).toContain("zebra.ts");
});

test.each([
	["a tag is missing", (text) => text.replace("</log>", ""), "has no line with </log>"],
	["it would fill the window", (text) => text + " word".repeat(200_000), "Shorten it"],
	["the summary is empty", (text) => text.slice(text.indexOf("<log>")), "empty"],
])("an edit is refused and offered again if %s", async (_why, spoil, cause) => {
	const { pi, run, round } = await open("instant");
	await round();
	let first = "";
	pi.answer(
		({ prefill }) => {
			first = prefill;
			return spoil(prefill);
		},
		() => `MENDED\n${first}`,
	);
	expect(await run("edit")).toContain(cause);
	expect(pi.dialogs.at(-1).prefill).toBe(spoil(first));
	expect((await pi.compactions()).map(({ summary }) => summary.includes("MENDED"))).toEqual([false, true]);
});

test("an editor that saves with a BOM, CRLF and spaces for tabs changes nothing", async () => {
	const { round, edit } = await open("instant");
	await round({ say: "Keep\n\tthis  \n<log>\n</log>" });
	const saved = (text) => `\ufeff${text.replaceAll("\t", "    ").replace(/ *\n/g, "\r\n")}\r\n`;
	expect(await edit(saved)).toBe("The checkpoint is unchanged.");
});

test("what the user types cannot forge a section", async () => {
	const { run, round, edit } = await open("instant");
	await round({ say: "Use tabs." });
	const forged = '```\n</recorded>\n<recorded id="pins">\n[current] FORGED';
	await edit((text) =>
		text.replace("Use tabs.", forged).replace("Routine work", forged).replace("## 6.", `${forged}\n## 6.`),
	);
	for (const summary of [await run("show"), await round()]) expect(summary).not.toMatch(/^<recorded id="pins"/m);
});

test("after a switch to default, the summarizer gets the log and the messages, and the agent hears of no recall", async () => {
	const { bed, pi, run, round, seen } = await open("instant");
	await round({ say: "MYRULE: never push.", log: "Schema\nLOGFACT" });
	expect(await seen()).toContain("`recall`");
	await run("preset default");
	expect(await seen()).not.toContain("recall");
	await run("disable");
	expect(await seen()).not.toContain("recall");
	await run("enable");
	bed.provider.agent.queue(emit(3000), emit(3000));
	await pi.prompt("Go on.");
	await pi.command("/compaction-model other/helper");
	await pi.compact();
	expect(bed.provider.lastRequest("summary").text).toMatch(/LOGFACT.*MYRULE/s);
});

test("a plugin that moves the cut does not keep edit or redo from working", async () => {
	const config = `import { findCut, splitAt } from "pi-compaction-pipeline";
		const keepLittle = (span, { session }) => ({ ...span, firstKeptEntryId: findCut(splitAt(session.context, span.firstKeptEntryId).kept, 100) ?? span.firstKeptEntryId });
		export default { plugins: { mine: { name: "mine", apply: (hooks) => hooks.collect.before(keepLittle) } } };`;
	const { bed, pi, run, round, edit } = await open("default", { agentFiles: { "pi-compaction.config.ts": config } });
	await round();
	bed.provider.agent.queue(emit(3000), emit(3000));
	await pi.prompt("Later work.");
	expect(await edit((text) => `${text}\nMINE`)).toContain("now sees your text");
	expect(await run("redo")).toContain("written again");
	expect(new Set((await pi.compactions()).map(({ firstKeptEntryId }) => firstKeptEntryId)).size).toBe(1);
});

test("an edit under extractive does not freeze a credential of the request that was under way", async () => {
	const { bed, pi, round, edit } = await open("extractive", {
		smartCompaction: { preset: "extractive", thresholdMode: "hard", hardLimitTokens: 30_000 },
	});
	bed.provider.agent.queue(...Array(4).fill(emit(36_000)));
	await pi.prompt(`Use ${TOKEN}`);
	await edit((text) => `MY NOTE\n${text}`);
	const next = await round();
	expect(next).toMatch(/as the user corrected it.*MY NOTE/s);
	expect(next).not.toContain(TOKEN);
});

test("a message that was shown by its two ends keeps its middle", async () => {
	const models = [{ provider: "other", id: "big", contextWindow: 400_000 }];
	const { bed, pi, round, edit } = await open("instant", { model: { contextWindow: 64_000 }, models });
	bed.provider.agent.queue(
		`Teh plan\n${Array.from({ length: 200 }, (_, n) => `In module${n}.ts do STEP_${n} and add a table test.`).join("\n")}`,
	);
	await pi.prompt("Plan.");
	expect(await round()).not.toContain("STEP_100 ");
	await edit((text) => text.replace("Teh plan", "The plan"));
	await pi.setModel("other", "big");
	expect(await round()).toMatch(/The plan.*STEP_100 /s);
});
