// A secret is masked in our requests unless their provider has seen it, or gets it from the agent next.
import { expect, test } from "vitest";
import { createBed, generateSession } from "../../bed/index.ts";

const SECRET = "Tr0ub4dor9xQz";
const SEEN = "c0rrect-h0rse-77";
const BY_OTHER = { provider: "other", model: "helper" };
const small = { settings: { compaction: { keepRecentTokens: 200 } } };
const ours = (bed) => bed.provider.requestsOf(({ kind }) => kind !== "agent");
const ending = (session, by = {}) => session.user("Next. ".repeat(200)).assistant("Done.", by);

test("a branch summary masks a password that only the trunk names as one", async () => {
	const bed = await createBed({ smartCompaction: { preset: "instant", model: "other/helper" } });
	const session = bed.session().user("Look.").tool("bash", { command: "cat .env" }, `DB_PASSWORD=${SECRET}`);
	const fork = session.assistant("Seen.").lastId;
	session.user("Log in.").assistant(`Logged in with ${SECRET}.`);
	const pi = await bed.sdk({ session });
	await pi.session.navigateTree(fork, { summarize: true });
	expect(ours(bed)).toMatchObject([{ provider: "other", text: expect.stringContaining("Logged in with [masked].") }]);
});

test("a branch summary on the session's model masks what only an earlier provider saw", async () => {
	const bed = await createBed({ smartCompaction: { preset: "instant" } });
	const session = bed.session().user("Start.").assistant("Yes.");
	const fork = session.lastId;
	session.user(`API_TOKEN=${SEEN}`).assistant("Noted.");
	session.user(`DB_PASSWORD=${SECRET}`).assistant(`Using ${SECRET}.`, BY_OTHER);
	const pi = await bed.sdk({ session });
	await pi.setModel("loop", "main");
	await pi.session.navigateTree(fork, { summarize: true });
	const [request] = ours(bed);
	expect(request).toMatchObject({ provider: "loop", text: expect.stringContaining(`API_TOKEN=${SEEN}`) });
	expect(request.text).not.toContain(SECRET);
});

test.each(["default", "instant", "native", "project-state"])(
	"%s: redo after a change of provider masks the history that the checkpoint had replaced",
	async (preset) => {
		const bed = await createBed({ ...small, smartCompaction: { preset } });
		const token = `npm_${"Zq7".repeat(12)}`;
		const session = bed.session().user("Look.").tool("bash", { command: "env" }, `DB_PASSWORD=${SECRET}`);
		// Pi's summarizer cuts a result at 2,000 characters.
		session.tool("bash", { command: "cat .npmrc" }, `${"x ".repeat(990)}${token} end`);
		session.tool("bash", { command: `./login ${SECRET}` }, "ok").assistant("Logged in.");
		const pi = await bed.rpc({ session: ending(session) });
		await pi.compact();
		expect(ours(bed)).not.toEqual([]);
		await pi.setModel("other", "helper");
		await pi.prompt("Go on.");
		expect(await pi.command("/smart-compaction redo")).toContain("written again");
		const sent = bed.provider.requestsOf(({ provider }) => provider === "other").map(({ text }) => text);
		expect(sent.join()).toContain("./login [masked]");
		expect(sent.join()).not.toMatch(new RegExp(`${SECRET}|npm_Zq7`));
	},
);

test("what the agent is about to send to a new provider is not masked for it", async () => {
	const bed = await createBed(small);
	const pi = await bed.sdk({ session: ending(bed.session().user(`DB_PASSWORD=${SECRET}`).assistant("Noted.")) });
	await pi.setModel("other", "helper");
	await pi.compact();
	expect(ours(bed)).toMatchObject([{ provider: "other", text: expect.stringContaining(SECRET) }]);
});

test("a summarizer gets what it has answered itself, but not what it only failed on", async () => {
	const bed = await createBed({ ...small, smartCompaction: { model: "other/helper" } });
	const session = bed.session().user(`API_TOKEN=${SEEN}`).assistant("Noted.", BY_OTHER);
	session.user(`DB_PASSWORD=${SECRET}`).assistant("", { ...BY_OTHER, stopReason: "error" });
	await (await bed.sdk({ session: ending(session) })).compact();
	expect(ours(bed)[0].text).toContain(`API_TOKEN=${SEEN}`);
	expect(ours(bed)[0].text).not.toContain(SECRET);
});

const INTRODUCTIONS = {
	"a kept message": (session) => ending(session).user(`DB_PASSWORD=${SECRET}`).assistant("So it is."),
	"a !! command": (session) => ending(session.bash("env", `DB_PASSWORD=${SECRET}`, { excludeFromContext: true })),
	"a message that was edited out": (session) =>
		ending(session.user(`DB_PASSWORD=${SECRET}`).contextEdit(session.lastId, null)),
	"a branch that was left": (session) => {
		const fork = session.lastId;
		return ending(session.user(`DB_PASSWORD=${SECRET}`).assistant("Yes.").branch(fork, `Tried ${SECRET}.`));
	},
};

test.each(Object.keys(INTRODUCTIONS))("a bare password is known by %s", async (name) => {
	const bed = await createBed({ ...small, smartCompaction: { model: "other/helper" } });
	const session = generateSession({ tokens: 1000 }, bed.session().user(`Log in with ${SECRET}.`).assistant("Done."));
	await (await bed.sdk({ session: INTRODUCTIONS[name](session) })).compact();
	expect(ours(bed)[0].text).toContain("Log in with [masked].");
	expect(ours(bed)[0].text).not.toContain(SECRET);
});
