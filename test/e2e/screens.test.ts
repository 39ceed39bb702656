import { expect, test } from "vitest";
import { createBed } from "../bed/index.ts";

test("help fits 80 by 24, with the everyday commands first", async () => {
	const bed = await createBed({ smartCompaction: { preset: "instant" } });
	const pi = await bed.sdk({ ui: true });
	const [short, full] = [await pi.command("/smart-compaction help"), await pi.command("/smart-compaction help all")];
	for (const line of `${short}\n${full}`.split("\n")) expect(line.length, line).toBeLessThanOrEqual(78);
	// Pi's editor and footer take six rows.
	expect(short.split("\n").length).toBeLessThanOrEqual(18);
	for (const text of [short, full]) {
		const [everyday, tuning] = text.split("Tuning:");
		for (const name of ["recall", "stats", "undo"]) expect(everyday).toContain(`\n  ${name} `);
		for (const name of ["hard-limit", "prepare-at", "trust"]) expect(tuning).toContain(name);
	}
	expect((await pi.command("/smart-compaction stat")).split("\n")).toHaveLength(2);
});

test("a plugin's command that says nothing of itself is listed", async () => {
	const config = `export default { plugins: { mute: { use: { name: "mute", apply(hooks) {
		hooks.connect.tap((_pi, host) => host.command({ name: "mute-one", run: () => "Ran." }));
	} } } } };`;
	const bed = await createBed({ agentFiles: { "pi-compaction.config.mjs": config } });
	const pi = await bed.sdk({ ui: true });
	expect(await pi.command("/smart-compaction help")).toContain("\n  mute-one\n");
});

test("status, last and context give the same sizes, in words, and context keeps a file's name", async () => {
	const bed = await createBed({ smartCompaction: { preset: "instant" } });
	const path = `${"deeply/nested/".repeat(8)}tool-view.ts`;
	const session = bed.generate({ tokens: 60_000 }).user("Look.").tool("read", { path }, "word ".repeat(8000));
	const pi = await bed.sdk({ ui: true, session: session.assistant("Seen.") });
	await pi.compact();
	await pi.prompt("Go on.");
	const shown = (name: string) => pi.command(`/smart-compaction ${name}`);
	const [status, last, context] = [await shown("status"), await shown("last"), await shown("context")];
	const [, tokens, full] = /Context: (\S+) of (\S+)/.exec(status);
	expect(context).toContain(`Context: ${tokens} tokens`);
	expect(context).toContain(`waits for one at ${full} tokens`);
	expect(context).toContain(`starts at ${/Prepare ahead: from (\S+)/.exec(status)[1]} tokens`);
	expect(last).toContain(/\S+ → \S+ tokens/.exec(status)[0]);
	expect(last).toContain(`Checkpoint: ${/checkpoint +1× +(\S+)/.exec(context)[1].slice(0, 1)}`);
	expect(last).toMatch(/the user's messages \d/);
	expect(context).toMatch(/….*nested\/tool-view\.ts\n/);
});
