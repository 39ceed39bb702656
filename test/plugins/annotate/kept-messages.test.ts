import { expect, test } from "vitest";
import keptMessages from "../../../plugins/annotate/kept-messages.ts";
import { compact, conversation, sixSections } from "../../../src/testing/index.ts";

test("what an undone summary dropped is offered again", async () => {
	const chat = conversation().user("Never push.").assistant("Noted.");
	const setup = { plugin: keptMessages, replies: [`${sixSections()}\n<keep-user-messages></keep-user-messages>`] };
	(await compact(chat, setup)).commit();
	chat.compaction("Nothing is summarized.", { revision: { v: 1, kind: "undo" } }, chat.session.getBranch()[0]?.id);
	const { sections } = await compact(chat.assistant("Going on."), { plugin: keptMessages });
	expect(sections["user-messages"]).toContain("Never push.");
});
