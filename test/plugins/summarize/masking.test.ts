import { expect, test } from "vitest";
import masking from "../../../plugins/summarize/masking.ts";
import { compact, conversation, sixSections, testModel } from "../../../src/testing/index.ts";

const SECRET = "DB_PASSWORD=swordfish";
const MASKED = "DB_PASSWORD=[masked]";
const OTHER = { models: [{ provider: "other", id: "small" }], settings: { model: "other/small" } };
const chat = () => conversation().user(`Use ${SECRET}`).tool("login", { user: "me", password: "swordfish" }, SECRET);

test("masks the transcript, the previous checkpoint and the focus for another provider", async () => {
	const earlier = conversation().user("Start").compaction(`Set ${SECRET}`).user(`Use ${SECRET}`);
	const { requests } = await compact(earlier, { ...OTHER, instructions: SECRET });
	expect(requests[0].text.split(MASKED)).toHaveLength(4);
	expect(requests[0].text).not.toContain("swordfish");
});

test("leaves the session's own provider alone, unless told to mask always", async () => {
	const sibling = { models: [{ id: "small" }], settings: { model: "test/small" } };
	expect((await compact(chat(), sibling)).requests[0].text).toContain(SECRET);
	const { requests } = await compact(chat(), { plugin: masking, options: { always: true } });
	expect(requests[0].text).toContain(MASKED);
	expect(requests[0].text).not.toContain("swordfish");
});

test("masks before an excerpt or an attribute can cut a secret", async () => {
	const long = conversation().user("Deploy");
	for (let shift = 0; shift < 40; shift += 7) {
		const text = `${" ".repeat(shift)}${`npm_${"Zq7".repeat(12)} `.repeat(300)}`;
		long.tool("bash", { command: `echo ${text}` }, text);
	}
	const before = JSON.stringify(long.session.getBranch());
	const { requests } = await compact(long, OTHER);
	expect(requests[0].text).toContain("characters left out");
	expect(requests[0].text).not.toMatch(/npm_|Zq7/);
	expect(JSON.stringify(long.session.getBranch().slice(0, -1))).toBe(before);
});

/** What the provider gets of a request that some other plugin makes. */
async function sent(request, options = {}) {
	const caller = {
		name: "caller",
		apply: (hooks) =>
			hooks.collect.tap(async (_span, run) => {
				await run.complete({ name: "side", thinkingLevel: "off", ...request });
			}),
	};
	const config = { plugins: { caller: { use: caller } } };
	return (await compact(chat(), { plugin: masking, options, config })).requests[0].context;
}

test("masks every text of a structured request, but not signed thinking", async () => {
	const context = (text, password) => ({
		systemPrompt: text,
		messages: [
			{ role: "system", content: text, sections: { notes: text } },
			{
				role: "assistant",
				content: [
					{ type: "thinking", thinking: SECRET, thinkingSignature: "signed" },
					{ type: "thinking", thinking: text },
					{ type: "toolCall", id: "1", name: "login", arguments: { steps: [{ password, run: text }], port: 1 } },
				],
			},
			{ role: "toolResult", toolCallId: "1", content: [{ type: "text", text }] },
		],
	});
	const request = { model: testModel({ provider: "other" }), context: context(SECRET, "swordfish") };
	expect(await sent(request)).toEqual(context(MASKED, "[masked]"));
});

test("leaves the cached prefix as it was sent", async () => {
	const context = (last) => ({
		systemPrompt: SECRET,
		messages: [SECRET, last].map((content) => ({ role: "user", content })),
	});
	const request = { model: testModel(), context: context(SECRET), cachedMessages: 1 };
	expect(await sent(request, { always: true })).toEqual(context(MASKED));
});

test("a call that a later plugin sends to another provider is masked too", async () => {
	const secret = `ghp_${"a1B2".repeat(9)}`;
	const redirect = {
		name: "redirect",
		apply: (hooks) => hooks.request.tap((request) => ({ ...request, model: { ...request.model, provider: "other" } })),
	};
	const { requests } = await compact(conversation().user(`The token is ${secret}`), {
		preset: "default",
		plugin: redirect,
	});
	expect(requests[0].text).toContain("The token is");
	expect(requests[0].text).not.toContain(secret);
});

const HEX = "9f3b7c1e5a2d48f6b0c4e8a1d7f29b35";
const UUID = "3f2a9c1e-7b4d-4e8a-9c6f-1d2e3a4b5c6d";

test("a key is masked where it stands bare too: in a reply, and among the protected facts", async () => {
	const keys = conversation().user(`MAILGUN_API_KEY=key-${HEX}\nHEROKU_API_KEY=${UUID}\nRevert 9fceb02.`);
	keys.assistant(`I will use ${UUID}.`).tool("read", { path: "db.yml" }, "password: postgres\nimage: postgres");
	const { requests, sections } = await compact(keys, OTHER);
	expect(requests[0].text).not.toMatch(new RegExp(`${HEX}|${UUID}`));
	expect(requests[0].text).toMatch(/image: postgres.*word for word.*9fceb02/s);
	expect(sections["retained-identifiers"]).toBe("- 9fceb02");
});

test("a key that an earlier checkpoint holds bare is known by the compacted message that it came from", async () => {
	const chat = conversation().user("Look").tool("bash", { command: "env" }, `DD_API_KEY=${HEX}`);
	const first = await compact(chat, { replies: [sixSections(`Datadog takes ${HEX}.`)] });
	const { requests } = await compact(first.commit().user("More"), OTHER);
	expect(requests[0].text).toContain("Datadog takes [masked].");
	expect(requests[0].text).not.toContain(HEX);
});

test("a password from a compacted message is masked where a later one has it bare", async () => {
	const first = await compact(conversation().user("DB_PASSWORD=Tr0ub4dor9xQz\nADMIN_PASSWORD=correcthorse"), OTHER);
	const later = first.commit().user("Log in with correcthorse.").assistant("Trying Tr0ub4dor9xQz too.");
	const { requests } = await compact(later, OTHER);
	expect(requests[0].text).toContain("Trying [masked] too.");
	expect(requests[0].text).not.toContain("correcthorse");
});
