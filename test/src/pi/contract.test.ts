// What `src/pi` relies on beyond Pi's extension API. A failure here names the workaround that a new Pi has broken.
import { expect, test, vi } from "vitest";
import { liveSession, shadow } from "../../../src/pi/live-session.ts";
import { manualFailureOf } from "../../../src/pi/manual-compaction.ts";
import { createBed, emit, hold } from "../../bed/index.ts";

async function piAlone(tokens = 30_000, inline = []) {
	const bed = await createBed({ extension: false });
	return { bed, pi: await bed.sdk({ session: bed.generate({ tokens }), inline }) };
}

test("a context leads to its session", async () => {
	const { pi } = await piAlone();
	expect(liveSession(pi.session.extensionRunner.createContext())).toBe(pi.session);
});

test("between turns, Pi reads its settings to check, and again at once to compact", async () => {
	const { bed, pi } = await piAlone();
	const changes = [];
	const restore = shadow(pi.session.settingsManager, "getCompactionSettings", (read) => (model) => ({
		...read(model),
		...changes.shift(),
	}));
	pi.session.subscribe(({ type }) => {
		if (type === "tool_execution_end")
			changes.push({ reserveTokens: Number.MAX_SAFE_INTEGER }, { keepRecentTokens: 1 });
	});
	bed.provider.agent.queue(emit(100));
	expect(await pi.prompt("Work")).toBe("Done.");
	expect(pi.eventsOf("compaction_start")).toMatchObject([{ reason: "threshold" }]);
	expect(bed.provider.lastRequest("agent").tokens).toBeLessThan(5000);
	restore();
	expect(Object.hasOwn(pi.session.settingsManager, "getCompactionSettings")).toBe(false);
});

test("an extension's manual compaction goes through the session's method, which stops the run", async () => {
	const { bed, pi } = await piAlone();
	const compact = vi.spyOn(pi.session, "compact");
	const held = hold("Never sent");
	bed.provider.agent.queue(held);
	const working = pi.prompt("Work");
	await held.request;
	await new Promise((onComplete) => pi.session.extensionRunner.createContext().compact({ onComplete }));
	await working;
	expect(compact).toHaveBeenCalledOnce();
	expect((await held.request).aborted).toBe(true);
});

test("the runner hands back the body that is sent", async () => {
	const rewrite = (api) => api.on("before_provider_request", ({ payload }) => ({ ...payload, temperature: 0.5 }));
	const { bed, pi } = await piAlone(1000, [rewrite]);
	const emitted = vi.spyOn(pi.session.extensionRunner, "emitBeforeProviderRequest");
	await pi.prompt("Work");
	expect(bed.provider.lastRequest("agent").body.temperature).toBe(0.5);
	expect(await emitted.mock.results[0].value).toMatchObject({ temperature: 0.5 });
});

test("Pi words its refusals as we know them", async () => {
	const failureOf = ({ pi }) => pi.compact().catch(({ message }) => manualFailureOf(message));
	const veto = (api) => api.on("session_before_compact", () => ({ cancel: true }));
	for (const [tokens, inline, failure] of [
		[1000, [], "nothing-to-compact"],
		[30_000, [veto], "cancelled"],
	]) {
		const started = await piAlone(tokens, inline);
		expect(await failureOf(started)).toBe(failure);
		await started.bed.close();
	}
});
