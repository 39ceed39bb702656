import { expect, test } from "vitest";
import { PIN_ENTRY } from "../../../plugins/annotate/pins/store.ts";
import plugin from "../../../plugins/annotate/pins.ts";
import { compact, conversation } from "../../../src/testing/index.ts";

const pin = (chat, number: number, text?: string) => chat.customEntry(PIN_ENTRY, { v: 1, number, text });

test("lists the pins of the branch that are not retired", async () => {
	const chat = conversation().user("Hi");
	pin(pin(pin(chat, 1, "Use tabs."), 2, "Never push."), 1);
	const forkPoint = chat.lastId;
	pin(chat, 3, "On another branch.").session.branch(forkPoint);
	const { sections } = await compact(chat, { plugin });
	expect(sections.pins?.split("\n").slice(1)).toEqual([expect.stringMatching(/^\[pin 2 · .*] Never push\.$/)]);
});

test("keeps every pin whole on a window that is too small for them, and says so", async () => {
	const text = "Keep this. ".repeat(300).trim();
	const chat = pin(conversation().user("Hi"), 1, text);
	const { summary, warnings } = await compact(chat, { plugin, model: { contextWindow: 8000 } });
	expect(summary).toContain(text);
	expect(warnings).toEqual([expect.stringContaining("unpin")]);
});

test("an entry in an unknown format costs no other pin", async () => {
	const chat = conversation().user("Hi").customEntry(PIN_ENTRY, { v: 2 }).customEntry(PIN_ENTRY);
	const { summary, warnings } = await compact(pin(chat, 1, "Never push."), { plugin });
	expect(summary).toContain("Never push.");
	expect(warnings).toEqual([expect.stringContaining("cannot read")]);
});
