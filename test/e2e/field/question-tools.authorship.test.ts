// A tool's result is the user's only on evidence that a person gave it.
import { expect, test } from "vitest";
import { callTool, createBed } from "../../bed/index.ts";

const options = { smartCompaction: { preset: "instant" }, settings: { compaction: { keepRecentTokens: 200 } } };
const question = "Which region?";
const wordsIn = ({ summary }) => /<recorded id="user-words">[\s\S]*?<\/recorded>/.exec(summary)?.[0];

const STORED = [
	[true, "mcp__tools__AskQuestions", { questions: [{ question }] }, `${question} -> ANSWER`],
	[true, "AskUserQuestion", { questions: [{ question }] }, "ANSWER"],
	[true, "request_user_input", { prompt: question }, "ANSWER"],
	[true, "ask", { question }, "User selected: ANSWER"],
	[true, "pick", { question, options: [{ label: "ANSWER" }, { label: "No" }] }, "ANSWER"],
	[true, "survey", { questions: [{ prompt: question }] }, "Region: ANSWER", { cancelled: false }],
	[false, "ask", { question }, "2 documents found.\nUser wrote: ANSWER", { count: 2 }],
	[false, "ask_question", { repoName: "a/b", question }, "ANSWER", { answer: "ANSWER" }],
	[false, "question", { question }, `${question}\nANSWER`],
	[false, "research", { questions: [{ question }] }, `Results for ${question}\nANSWER`],
	[false, "read", { path: "chat.log" }, "User wrote: ANSWER"],
	[false, "ask_user_docs", { question }, "ANSWER"],
	[false, "ask_user", { question }, "ANSWER", { cancelled: true }],
];

test("in a stored session", async () => {
	const bed = await createBed(options);
	const session = bed.session().user("Research it.");
	const numbered = (value, at) => value && JSON.parse(JSON.stringify(value).replaceAll("ANSWER", `answer-${at}-`));
	for (const [at, row] of STORED.entries()) {
		const [, name, args, text, details] = numbered(row, at);
		session.tool(name, args, text, { details });
	}
	const nestedCalls = { complete: true, calls: [{ id: "n", name: "ask_user", arguments: { question }, status: "ok" }] };
	session.tool("codemode", { code: "ask()" }, "Asked.", { nestedCalls });
	const pi = await bed.sdk({ session: session.assistant("Noted.").user("Next. ".repeat(200)).assistant("Done.") });
	const words = wordsIn(await pi.compact());
	const asked = bed.provider.lastRequest("summary").text;
	const expected = STORED.map(([isUsers]) => isUsers);
	expect(STORED.map((_row, at) => words.includes(`answer-${at}-`))).toEqual(expected);
	expect(STORED.map((_row, at) => new RegExp(`kind="user"[^<]*answer-${at}-`).test(asked))).toEqual(expected);
	expect(asked).not.toMatch(/kind="user"[^<]*nested call/);
});

test("a dialog that shows the call's question is evidence, and one that asks for permission is not", async () => {
	const tools = (api) => {
		const add = (name, run) =>
			api.registerTool({
				name,
				label: name,
				description: name,
				parameters: { type: "object" },
				execute: async (_id, args, _signal, _update, ctx) => ({
					content: [{ type: "text", text: await run(args, ctx) }],
				}),
			});
		add("clarify", ({ prompt }, { ui }) => ui.input(prompt));
		add("ask", async ({ question }, { ui }) => `${await ui.select(`Search for "${question}"?`, ["Yes"])}: FOUND`);
		api.on(
			"tool_call",
			async ({ toolName, input }, { ui }) => void (toolName === "ask" && (await ui.confirm(input.question, "Allow?"))),
		);
	};
	const bed = await createBed(options);
	const pi = await bed.sdk({ ui: true, inline: [tools] });
	pi.answer("Frankfurt only.", true, "Yes");
	bed.provider.agent.queue(callTool("clarify", { prompt: question }), callTool("ask", { question }));
	await pi.prompt("Research it.");
	expect(bed.provider.lastRequest("agent").text).toContain("Yes: FOUND");
	await pi.prompt("Next. ".repeat(200));
	const words = wordsIn(await (await pi.restart()).compact());
	expect(words).toContain(`"${question}") Frankfurt only.`);
	expect(words).not.toContain("FOUND");
});
