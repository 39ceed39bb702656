// Harmless changes inside Pi, made here on the real one, must not make us fail in silence.
import { expect, test } from "vitest";
import { createBed, emit } from "../../bed/index.ts";

const warnings = (pi) => pi.notifications.filter(({ level }) => level !== "info").map(({ message }) => message);
const changed = (change) => `import { AgentSession, ExtensionRunner } from "@earendil-works/pi-coding-agent";
export default () => {
	const around = (prototype, name, wrap) => {
		const original = prototype[name];
		prototype[name] = function (...args) { return wrap(this, () => original.apply(this, args)); };
	};
	${change}
};`;
const EXTRA_READ = `around(AgentSession.prototype, "_exceedsCompactionThreshold", (session, check) => {
	session.settingsManager.getCompactionSettings(session.model);
	return check();
});`;
const DEAF_CHECK = `around(AgentSession.prototype, "_exceedsCompactionThreshold", (session) => {
	session.settingsManager.getCompactionSettings(session.model);
	return false;
});`;
const NO_SESSION = `Object.defineProperty(AgentSession.prototype, "getContextUsage", { configurable: false, writable: false });`;
const READ_ONLY = `around(ExtensionRunner.prototype, "createCommandContext", (_runner, create) => {
	const ctx = create();
	const get = (real, name) => (/^append/.test(String(name)) ? undefined : real[name]?.bind?.(real) ?? real[name]);
	return Object.create(ctx, { sessionManager: { value: new Proxy(ctx.sessionManager, { get }) } });
});`;

test.each([
	["nothing", "", []],
	["one more read of the settings", EXTRA_READ, []],
	["a check that ignores the reserve", DEAF_CHECK, [expect.stringContaining("nor veto it")]],
	["no way to the session", NO_SESSION, [expect.stringContaining("nor veto it")]],
])("a compaction that goes round Pi is warned of once: %s", async (_name, change, expected) => {
	const smartCompaction = { thresholdMode: "hard", hardLimitTokens: 50_000 };
	const bed = await createBed({ smartCompaction, before: [changed(change)] });
	const pi = await bed.rpc({ session: bed.generate({ tokens: 30_000 }) });
	bed.provider.agent.queue(...Array(6).fill(emit(45_000)));
	expect(await pi.prompt("Work.")).toBe("Done.");
	expect((await pi.compactions()).length).toBeGreaterThan(1);
	expect(warnings(pi)).toEqual(expected);
});

test("a veto holds when Pi reads its settings once more, and the vetoer is given Pi's own reserve", async () => {
	const veto = `export default (pi) => pi.on("session_before_compact", ({ preparation }) => {
		pi.appendEntry("reserve", preparation.settings.reserveTokens);
		return { cancel: true };
	});`;
	const smartCompaction = { thresholdMode: "hard", hardLimitTokens: 50_000 };
	const bed = await createBed({ smartCompaction, before: [changed(EXTRA_READ), veto] });
	const pi = await bed.rpc({ session: bed.generate({ tokens: 30_000 }) });
	bed.provider.agent.queue(emit(88_000), emit(100));
	expect(await pi.prompt("Work.")).toBe("Done.");
	expect(await pi.compactions()).toEqual([]);
	expect((await pi.entries()).find(({ customType }) => customType === "reserve").data).toBe(16_384);
});

test.each([
	["goes through the session", READ_ONLY, /^Undone/],
	["says so if that is out of reach too", READ_ONLY + NO_SESSION, /Nothing was changed: this Pi/],
])("with a read-only session manager, undo %s", async (_name, change, expected) => {
	const bed = await createBed({ before: [changed(change)] });
	const pi = await bed.rpc({ session: bed.generate({ tokens: 30_000 }) });
	await pi.compact();
	expect(await pi.command("/smart-compaction undo")).toMatch(expected);
});
