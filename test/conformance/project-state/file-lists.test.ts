import { expect, test } from "vitest";
import { compact, section, withRule } from "./support.ts";

test("every file of the branch stays listed, and one that was edited and then read counts as changed", async () => {
	const { pi } = await withRule({}, (bed) => {
		const session = bed.session().user("Look around.");
		for (let n = 0; n < 150; n++) session.tool("read", { path: `src/f${n}.ts` }, "text");
		session.tool("edit", { path: "both.ts" }, "edited").tool("read", { path: "both.ts" }, "text");
		return session.assistant("Seen.").user("Next.").assistant("Yes.").compaction("Names no file.", { fromHook: true });
	});

	await compact(pi);
	const checkpoint = await compact(pi);

	expect(section(checkpoint, "files")).toMatch(/Written or edited:\n- both\.ts\n\nRead:\n- src\/f149\.ts/);
	expect(section(checkpoint, "files")).toContain("src/f0.ts");
	expect(checkpoint.details.modifiedFiles).toEqual(["both.ts"]);
	expect(checkpoint.details.readFiles).toHaveLength(150);
});
