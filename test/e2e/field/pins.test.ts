// An active pin is in every request, and a retired one does not pass for active.
import { execFileSync, spawnSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { cliArguments } from "../../bed/drivers/launch.ts";
import { createBed, emit, hold } from "../../bed/index.ts";

const RULE = "Never push to main.";
const withoutPin = (bed) => bed.provider.requestsOf(({ kind, text }) => kind === "agent" && !text.includes(RULE));

test("after Pi has compacted while the extension was disabled", async () => {
	const bed = await createBed({ settings: { compaction: { keepRecentTokens: 200 } } });
	bed.provider.agent.always("Done. ".repeat(200));
	const pi = await bed.sdk({ ui: true });
	await pi.command(`/smart-compaction pin ${RULE}`);
	await pi.command("/smart-compaction disable");
	for (const prompt of ["One.", "Two."]) await pi.prompt(prompt);
	await pi.compact();
	await pi.command("/smart-compaction enable");
	for (const prompt of ["Three.", "Four."]) await pi.prompt(prompt);
	expect(withoutPin(bed)).toEqual([]);
	expect(bed.provider.lastRequest("agent").text.split(RULE)).toHaveLength(2);
});

test.each(["native", "project-state"])(
	"%s: straight after a compaction in a run, with the cache kept",
	async (preset) => {
		const bed = await createBed({ model: { contextWindow: 64_000, maxTokens: 8000 }, smartCompaction: { preset } });
		const pi = await bed.sdk({ ui: true });
		await pi.command(`/smart-compaction pin ${RULE}`);
		bed.provider.agent.queue(...Array(8).fill(emit(30_000)));
		await pi.prompt("Work.");
		expect(await pi.compactions()).toHaveLength(1);
		expect(withoutPin(bed)).toEqual([]);
		const after = bed.provider.requests.slice(
			bed.provider.requests.findLastIndex(({ kind }) => kind === "pi-summary") + 1,
		);
		const [first, second] = after.filter(({ kind }) => kind === "agent");
		expect(second.text.startsWith(first.text)).toBe(true);
		expect(second.text.split(RULE)).toHaveLength(2);
	},
);

test("a server that refuses a user message after a tool result still gets the pin", async () => {
	const bed = await createBed({
		api: "openai-completions",
		provider: { strictRoles: true },
		model: { contextWindow: 64_000, maxTokens: 8000 },
		smartCompaction: { preset: "native" },
	});
	const pi = await bed.sdk({ ui: true });
	await pi.command(`/smart-compaction pin ${RULE}`);
	bed.provider.agent.queue(...Array(16).fill(emit(30_000)));
	expect(await pi.prompt("Work.")).toBe("Done.");
	expect((await pi.compactions()).length).toBeGreaterThan(1);
	expect(bed.provider.requestsOf(({ status }) => status === 400)).toHaveLength(1);
	expect(withoutPin(bed)).toEqual([]);
});

test.each([
	["pin Use tabs.", /The user pinned these[^\n]*\n.*Use tabs\./],
	["unpin 1", /no longer applies\.\n.*Never push/],
])("%s during a run holds after /tree to that run's reply", async (command, told) => {
	const bed = await createBed();
	const pi = await bed.sdk({ ui: true });
	await pi.command(`/smart-compaction pin ${RULE}`);
	const held = hold("Done.");
	bed.provider.agent.queue(held);
	const run = pi.prompt("Work.");
	await held.request;
	await pi.command(`/smart-compaction ${command}`);
	held.release();
	await run;
	await pi.session.navigateTree((await pi.entries()).findLast(({ message }) => message?.role === "assistant").id);
	await pi.prompt("Go on.");
	expect(bed.provider.lastRequest("agent").text).toMatch(told);
});

test("beside an extension that drops hidden messages, without the session growing by one for each request", async () => {
	const bed = await createBed();
	const drop = (api) =>
		api.on("context", ({ messages }) => ({ messages: messages.filter(({ role }) => role !== "custom") }));
	const pi = await bed.sdk({ ui: true, inline: [drop] });
	await pi.command(`/smart-compaction pin ${RULE}`);
	bed.provider.agent.queue(...Array(4).fill(emit(100)));
	await pi.prompt("Work.");
	expect(withoutPin(bed)).toEqual([]);
	expect((await pi.entries()).filter(({ type }) => type === "custom_message")).toHaveLength(2);
});

// An older Pi opens with a screen of its own over the chat.
const cannotWatch = spawnSync("tmux", ["-V"]).error || process.env.PI_UNDER_TEST;

test.skipIf(cannotWatch)("the terminal keeps the warning of pins left behind", async () => {
	const slow = `export default (pi) => pi.on("session_tree", () => new Promise((done) => setTimeout(done, 200)));`;
	const bed = await createBed({ after: [slow] });
	const session = bed.session().user("Start.").assistant("Started.");
	session.custom("pi-compaction-pin", { v: 1, number: 1, text: RULE }).user("More.").assistant("Finished.");
	const socket = bed.agentPath("tmux");
	const tmux = (...args) => execFileSync("tmux", ["-S", socket, ...args], { encoding: "utf8", env: bed.env });
	const shows = (text) => expect.poll(() => tmux("capture-pane", "-p"), { timeout: 30_000 }).toContain(text);
	tmux(
		"new-session",
		"-d",
		"-x",
		"120",
		"-y",
		"50",
		"-c",
		bed.cwd,
		process.execPath,
		...cliArguments(bed.launch({ session })),
	);
	onTestFinished(() => void tmux("kill-server"));
	await shows("Finished.");
	tmux("send-keys", "-l", "/tree");
	await shows("/tree");
	tmux("send-keys", "Enter");
	await shows("assistant: Started.");
	tmux("send-keys", "Up", "Up", "Enter");
	await shows("No summary");
	tmux("send-keys", "Enter");
	await shows("Navigated to selected point");
	await shows("These pins stay on the branch that you left");
	tmux("send-keys", "Go on.", "Enter");
	await shows("Done.");
	expect(tmux("capture-pane", "-p")).not.toContain("These pins");
});
