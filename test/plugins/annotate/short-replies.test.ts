import { expect, test } from "vitest";
import { compact, conversation } from "../../../src/testing/index.ts";

const instant = { preset: "instant" };
const OPTIONS = "Two ways:\n1. Keep floats.\n2. Move to integer cents.\nWhich one?";

test("a short reply is carried with the options that it answers, also after later compactions", async () => {
	const chat = conversation().user("Fix rounding.").assistant(OPTIONS).user("2").assistant("Done.").user("thanks");
	const first = await compact(chat.assistant("Welcome."), instant);
	const { sections } = await compact(first.commit().user("More"), instant);
	expect(sections["user-words"]).toContain(`[agent]\n\`\`\`\n${OPTIONS}\n\`\`\`\n- 2\n`);
});

test("either plugin of the dialogue works without the other", async () => {
	const chat = () => conversation().user("Fix rounding.").assistant(OPTIONS).user("2").assistant("Done.");
	const words = await compact(chat(), { ...instant, config: { plugins: { "short-replies": false } } });
	expect(words.sections["user-words"]).toMatch(/\n- Fix rounding\.\n- 2$/);
	const replies = await compact(chat(), { config: { plugins: { "short-replies": { use: "builtin:short-replies" } } } });
	expect(replies.sections["short-replies"]).toContain(`${OPTIONS}\n\`\`\`\n- 2\n`);
});

test("an accepted plan stays whole, even if only the reply is kept", async () => {
	const plan = Array.from({ length: 20 }, (_, n) => `${n + 1}. Port module ${n} and move its tests next to it.`).join(
		"\n",
	);
	const chat = conversation().user("Plan it.").assistant(plan).cut().user("let's do that");
	expect((await compact(chat, instant)).sections["user-words"]).toContain(plan);
});

test("a secret is masked where a reply or a question repeats it", async () => {
	const chat = conversation()
		.user("DB_PASSWORD=Tr0ub4dor9xQz")
		.assistant("Logged in with Tr0ub4dor9xQz.")
		.user("Deploy.");
	chat.tool("ask_user", { question: "Use Tr0ub4dor9xQz again?" }, "Yes").assistant("Done.");
	expect((await compact(chat, instant)).sections["user-words"].match(/Tr0ub|\[masked\]/g)).toEqual(
		Array(3).fill("[masked]"),
	);
});
