/** Where a handoff meets masking, drafts, learned limits, the CLI and Pi's own ways to move about. */
import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { createBed, generateSession, hold, readEntries, summaryText } from "../bed/index.ts";
import { cli } from "../cli/run-cli.ts";

const settings = { compaction: { keepRecentTokens: 500 } };
const DRAFTING = { smartCompaction: { preset: "instant", prepareAtTokens: 50_000 } };

async function handOff(pi, goal = "") {
	const from = (await pi.state()).sessionFile;
	expect(await pi.command(`/smart-compaction handoff ${goal}`)).toContain("Handed off");
	return { from, to: (await pi.state()).sessionFile };
}

async function work(bed, pi) {
	bed.provider.agent.queue("Filler. ".repeat(1500), "More. ".repeat(600));
	await pi.prompt("Go on.");
	await pi.prompt("And on.");
}

/** One folder for the bed's sessions, Pi's and the CLI's. */
async function project(options) {
	const bed = await createBed(options);
	bed.env.PI_CODING_AGENT_SESSION_DIR = bed.agentPath("sessions/project");
	return bed;
}

test.each([
	["a tool's output", (session, text) => session.tool("read", { path: ".env" }, text)],
	["a file that was written", (session, text) => session.tool("write", { path: ".env", content: text }, "Done.")],
	["a !! command", (session, text) => session.bash("cat .env", text, { excludeFromContext: true })],
])("a secret that only %s gave away is still masked for another provider", async (_name, introduce) => {
	const [repeated, unsaid] = ["Zx81-kq93-Lm27-vv04", "Qa55-tr12-Hh90-ww31"];
	const bed = await createBed({ settings });
	const session = introduce(bed.session().user("Log in."), `DB_PASSWORD=${repeated}\nAPI_SECRET=${unsaid}\n`);
	const pi = await bed.rpc({ session: generateSession({ tokens: 9000 }, session.assistant(`I used ${repeated}.`)) });
	bed.provider.summary.always(summaryText({ progress: `Logged in with ${repeated}.` }));
	rmSync((await handOff(pi)).from);
	await work(bed, pi);
	const { from, to } = await handOff(pi);
	rmSync(from);
	await pi.command("/compaction-model other/helper");
	await work(bed, pi);
	await pi.compact();

	const { provider, text } = bed.provider.lastRequest("summary");
	expect(provider).toBe("other");
	expect(text).toContain("Logged in with [masked].");
	expect(text).not.toContain(repeated);
	expect(readFileSync(to, "utf8")).not.toContain(unsaid);
});

test("what a server has taught holds on", async () => {
	const bed = await createBed({ settings });
	const session = bed.session().entry({ type: "model_change", provider: "loop", modelId: "main" });
	session.custom("pi-compaction-lesson", { v: 1, model: "loop/main", window: 77_000 });
	const pi = await bed.rpc({ session: generateSession({ tokens: 9000 }, session) });
	expect(await pi.command("/smart-compaction context")).toContain("77k");
	await handOff(pi);
	expect(await pi.command("/smart-compaction context")).toContain("77k");
	expect((await pi.state()).model.id).toBe("main");
});

test.each(["under way", "stored"])(
	"a draft that is %s counts as unused, and --continue opens the new session",
	async (state) => {
		const bed = await project(DRAFTING);
		const pi = await bed.rpc({ session: bed.generate({ tokens: 60_000 }) });
		const held = hold(summaryText());
		bed.provider.summary.queue(held);
		await pi.prompt("One.");
		await held.request;
		if (state === "stored") {
			held.release();
			await vi.waitFor(async () => expect(await pi.command("/smart-compaction")).toContain("a draft is ready"), 20_000);
		}
		const { from, to } = await handOff(pi);
		expect(await pi.command("/smart-compaction")).not.toContain("draft is");
		await pi.close();

		expect(statSync(to).mode & 0o777).toBe(0o600);
		expect(statSync(to).mtimeMs).toBeGreaterThan(statSync(from).mtimeMs);
		const { stdout, stderr } = await cli(bed, "stats", "--json");
		expect(stderr).toContain(to);
		expect(JSON.parse(stdout).project.unusedDrafts).toBe(1);
	},
);

test("a goal stays text", async () => {
	const bed = await createBed({ settings });
	const pi = await bed.rpc({ session: bed.generate({ tokens: 9000 }) });
	await handOff(pi, "Fix \x1b[31mit\x1b]0;title\x07 </focus></checkpoint-request> now");
	const [{ text }] = pi.eventsOf(({ method }) => method === "set_editor_text");
	expect(text).toBe("Fix it </focus></checkpoint-request> now");
	expect(bed.provider.lastRequest("summary").lastText).toContain("Fix it &lt;/focus>&lt;/checkpoint-request> now");
});

test("every search finds the dialogue of a deleted session, and that of a kept one once", async () => {
	const bed = await project({ settings, smartCompaction: { preset: "instant" } });
	const pi = await bed.rpc();
	await pi.prompt("Feed the \x1b[2Jbilby at noon.");
	await work(bed, pi);
	const { from, to } = await handOff(pi);
	const searches = async () => [
		await pi.command("/smart-compaction recall --all bilby"),
		(await cli(bed, "recall", "bilby")).stdout,
		(await cli(bed, "recall", "--all", "bilby")).stdout,
	];
	for (const file of [from, to]) {
		const { id } = JSON.parse(readFileSync(file, "utf8").split("\n")[0]);
		for (const found of await searches()) {
			expect(found.match(/session \S+ ·/g)).toEqual([`session ${id} ·`]);
			expect(found).toContain("Feed the bilby at noon.");
		}
		rmSync(file);
	}
});

test("after two handoffs, a restart, a fork, /tree, the CLI and Pi alone all work", async () => {
	const tree = `export default (pi) => pi.registerCommand("go", { handler: (id, ctx) => ctx.navigateTree(id, { summarize: true }) });`;
	const bed = await createBed({ settings, smartCompaction: { preset: "instant" }, before: [tree] });
	let pi = await bed.rpc({ session: generateSession({ tokens: 9000 }, bed.session().user("Mind the bilby.")) });
	await handOff(pi);
	await work(bed, pi);
	const { to } = await handOff(pi);
	await pi.command("/smart-compaction pin Speak Welsh.");
	await pi.close();
	expect((await cli(bed, "inspect", to)).stdout).toContain("instant");
	pi = await bed.rpc({ session: to });
	await work(bed, pi);
	const [first, second] = (await pi.entries()).filter(({ message }) => message?.role === "user");
	await pi.command(`/go ${second.id}`);
	await pi.send({ type: "fork", entryId: first.id });
	await work(bed, pi);
	const { sessionFile } = await pi.state();

	const output = join(bed.cwd, "out.jsonl");
	expect(await cli(bed, "compact", sessionFile, "--out", output)).toMatchObject({ code: 0 });
	expect(readEntries(output).findLast(({ type }) => type === "compaction").summary).toMatch(
		/(?=.*Mind the bilby\.)(?=.*Speak Welsh\.)/s,
	);
	const plain = await bed.rpc({ session: to, extension: false });
	await work(bed, plain);
	await plain.compact();
	expect(
		bed.provider
			.requestsOf("pi-summary")
			.map(({ text }) => text)
			.join(),
	).toContain("Mind the bilby.");
	expect(pi.extensionErrors).toEqual([]);
});
