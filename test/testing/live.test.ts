import { expect, test } from "vitest";
import { definePlugin } from "../../src/index.ts";
import { conversation, sixSections, withLiveSession } from "../../src/testing/index.ts";

const SMALL = { piSettings: { compaction: { keepRecentTokens: 100 } } };
const chat = () => conversation().user("Port it.").assistant("word ".repeat(2000));

test("a stranger's trigger, command and tool can be driven", async () => {
	let isWanted = false;
	const plugin = definePlugin({
		name: "mine",
		apply(hooks) {
			hooks.due.tap((due, moment) => (isWanted && !moment.growth() ? "compact" : due));
			hooks.connect.tap((pi, host) => {
				host.command({
					name: "soon",
					description: "",
					run: () => {
						isWanted = true;
						return "Soon.";
					},
				});
				const execute = async () => ({ content: [{ type: "text", text: "pong" }] });
				pi.registerTool({ name: "ping", label: "", description: "", parameters: { type: "object" }, execute });
			});
		},
	});
	await withLiveSession(chat(), { plugin, ...SMALL, replies: [sixSections("BY THE SCRIPT")] }, async (pi) => {
		await pi.prompt("More. ".repeat(100), { toolCall: { name: "ping" } });
		expect(pi.turns.map(({ text }) => text.endsWith("pong"))).toEqual([false, true]);
		expect(pi.compactions()).toEqual([]);

		expect(await pi.command("/smart-compaction soon")).toBe("Soon.");
		await pi.prompt("Next.");
		expect(pi.compactions()).toMatchObject([{ details: { pipeline: { reason: "threshold" } } }]);
		expect(pi.turns.at(-1).text).toContain("BY THE SCRIPT");
		expect(pi.requests).toHaveLength(1);
	});
});

test("a trigger can hold Pi's threshold, but not /compact", async () => {
	const plugin = { name: "mine", apply: (hooks) => hooks.due.tap(() => "hold") };
	const piSettings = { compaction: { keepRecentTokens: 100, reserveTokens: 199_000 } };
	await withLiveSession(chat(), { plugin, piSettings }, async (pi) => {
		await pi.prompt("More. ".repeat(100));
		expect(pi.compactions()).toEqual([]);
		await pi.session.compact();
		expect(pi.compactions()).toHaveLength(1);
	});
});

test("a trigger that throws is reported, and the run goes on", async () => {
	const plugin = { name: "mine", apply: (hooks) => hooks.due.tap(() => JSON.parse("{")) };
	await withLiveSession(chat(), { plugin }, async (pi) => {
		await pi.prompt("One.");
		await pi.prompt("Two.");
		expect(pi.turns).toHaveLength(2);
		expect(pi.notices).toMatchObject([{ message: expect.stringContaining("mine") }]);
	});
});
