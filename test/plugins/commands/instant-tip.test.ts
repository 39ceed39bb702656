import { expect, test } from "vitest";
import { createBed } from "../../bed/index.ts";

test("a user of default hears of instant once ever", async () => {
	const bed = await createBed({ smartCompaction: { preset: "default" } });
	const pi = await bed.start({ session: bed.generate({ tokens: 40_000 }) });
	await pi.compact();
	await pi.prompt("A later turn.");
	const tips = ({ notifications }) => notifications.filter(({ message }) => message.includes("preset instant"));
	expect(tips(pi)).toHaveLength(1);
	const again = await pi.restart();
	await again.command("/smart-compaction undo");
	await again.prompt("More.");
	await again.compact();
	expect(tips(again)).toEqual([]);
});
