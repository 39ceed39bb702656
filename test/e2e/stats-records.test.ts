import { expect, test, vi } from "vitest";
import { bill, createBed } from "../bed/index.ts";
import { cli } from "../cli/run-cli.ts";

test("stats reads real waits and fates, and counts nothing twice after a handoff", async () => {
	const bed = await createBed({ smartCompaction: { preset: "instant", prepareAtTokens: 50_000 } });
	const args = ["--session-dir", bed.agentPath("sessions/project")];
	const pi = await bed.rpc({ session: bed.generate({ tokens: 60_000 }), args });
	await pi.prompt("One.");
	await vi.waitFor(async () => expect(await pi.command("/smart-compaction")).toContain("a draft is ready"), 20_000);
	// A focus makes the draft useless.
	await pi.compact("the tests");
	await pi.prompt("Two.");
	await pi.command("/smart-compaction handoff");
	await pi.prompt("Three.");

	const { sessionFile } = await pi.state();
	const { session, project } = JSON.parse((await cli(bed, "stats", "--session", sessionFile, "--json")).stdout);
	expect(project).toMatchObject({ sessions: 2, compactions: 2, unrecorded: 0, unusedDrafts: 1, skipped: 0 });
	expect(project.waitedMs).toBeGreaterThan(0);
	expect(project.bill).toBeCloseTo(bill(bed.provider.requests) / 1e6, 6);
	expect(session).toMatchObject({ compactions: 1, unusedDrafts: 0 });
});
