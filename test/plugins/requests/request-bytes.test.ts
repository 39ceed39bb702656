import { expect, test } from "vitest";
import { createBed, image } from "../../bed/index.ts";

const images = ["a", "b", "c", "d"].map((seed) => image(200_000, seed));

test("a size that one provider took is not learned as the limit of another", async () => {
	const bed = await createBed();
	const pi = await bed.sdk({ session: bed.session().user("Look", images).assistant("Seen"), ui: true });
	await pi.prompt("Again");
	await pi.setModel("other", "helper");
	bed.provider.options.maxBodyBytes = 600_000;
	expect(await pi.prompt("And again")).toBe("Done.");
	const learned = (await pi.entries()).filter(({ customType }) => customType === "pi-compaction-byte-limit");
	expect(learned.map(({ data }) => data.bytes < 600_000)).toEqual([true]);
});

test("the output of a !! command is not sent, and so costs no image its place", async () => {
	const bed = await createBed({ smartCompaction: { maxRequestBytes: 1_200_000 } });
	const session = bed.session().user("Look", images).assistant("Seen");
	for (let n = 0; n < 10; n++) session.bash("cat log", "x".repeat(50_000), { excludeFromContext: true });
	await (await bed.sdk({ session })).prompt("Again");
	expect(bed.provider.lastRequest("agent").messages.flatMap((message) => message.images).length).toBe(4);
});
