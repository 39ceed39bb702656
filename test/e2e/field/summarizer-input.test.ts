// What must not be lost on the way to the summarizer.
import { expect, test } from "vitest";
import { createBed, generateSession } from "../../bed/index.ts";

const sent = (bed) =>
	bed.provider.requests
		.filter(({ kind }) => kind !== "agent")
		.map(({ text }) => text)
		.join("\n");

test.each([
	["Pi alone", "state_snapshot", { extension: false }],
	["ours", "state_snapshot", {}],
	["ours", "current_state", {}],
])("%s: an earlier summary written inside <%s> reaches the next one", async (_who, tag, options) => {
	const bed = await createBed(options);
	const session = bed.session().user("Never touch QUOKKA.").assistant("Ok.").user("Next.").assistant("Ok.");
	session.compaction(`<${tag}>\nGoal: port the parser. Rule: never touch QUOKKA.\n</${tag}>`, { fromHook: true });
	const pi = await bed.start({ session: generateSession({ tokens: 40_000 }, session) });
	await pi.compact();
	expect(sent(bed).includes("QUOKKA")).toBe(true);
});

test("a second yes stays where the user gave it", async () => {
	const bed = await createBed();
	const session = bed.session().user("Tidy up.").assistant("Shall I rename the module?").user("yes");
	session.assistant("Renamed. Shall I drop the table?").user("no").assistant("Kept. Shall I push to main?").user("yes");
	session.assistant("Later. Shall I delete the backups?").user("no").assistant("Understood.");
	const pi = await bed.start({ session: generateSession({ tokens: 40_000 }, session) });
	await pi.compact();
	const transcript = /Tidy up\..*Understood\./s.exec(sent(bed))?.[0] ?? "";
	expect(transcript).toMatch(/push to main\?.*\nyes\n.*backups\?.*\nno\n/s);
});
