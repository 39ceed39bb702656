import { expect, test } from "vitest";
import { compact, conversation, withLiveSession } from "../../../src/testing/index.ts";

const instant = { preset: "instant" };

test("the images of an open request are said to be gone, and those of a finished one are not mentioned", async () => {
	const chat = () => conversation().user("Match these.", { images: 3 }).tool("read", { path: "a.ts" }, "code");
	expect((await compact(chat())).sections["request-images"]).toMatch(
		/no longer in the context: 3 in entry.*ask the user/,
	);
	expect((await compact(chat().assistant("Done."))).sections["request-images"]).toBeUndefined();
});

test("recall shows them again", async () => {
	const chat = conversation().user("Match these.", { images: 2 });
	const id = chat.lastId;
	await withLiveSession(chat.assistant("Seen.").compaction("Earlier."), instant, async (pi) => {
		await pi.prompt("Again.", { toolCall: { name: "recall", arguments: { id } } });
		expect(pi.turns[1].context.messages.at(-1).content.map(({ type }) => type)).toEqual(["text", "image", "image"]);
	});
});
