// What `src/pi` relies on beyond Pi's extension API. A failure here names the workaround that a new Pi has broken.
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { liveSession, shadow } from "../../../src/pi/live-session.ts";
import { manualFailureOf } from "../../../src/pi/manual-compaction.ts";
import { isPrintRun } from "../../../src/pi/print-run.ts";
import { messageForRequest } from "../../../src/pi/request-message.ts";
import { createBed, emit, generateSession, hold } from "../../bed/index.ts";

async function piAlone(tokens = 30_000, inline = []) {
	const bed = await createBed({ extension: false });
	return { bed, pi: await bed.sdk({ session: bed.generate({ tokens }), inline }) };
}

test("a context leads to its session", async () => {
	const { pi } = await piAlone();
	expect(liveSession(pi.session.extensionRunner.createContext())).toBe(pi.session);
});

test("pi -p can be told from a session of the SDK, which has the same mode", async () => {
	const source = JSON.stringify(join(import.meta.dirname, "../../../src/pi/print-run.ts"));
	const report = `import { isPrintRun } from ${source};
		export default (pi) => pi.on("session_start", (_event, ctx) => console.error(isPrintRun(ctx)));`;
	const bed = await createBed({ extension: false, before: [report] });
	expect((await bed.print(["Hi"])).stderr).toBe("true\n");
	const ctx = (await piAlone()).pi.session.extensionRunner.createContext();
	expect([ctx.mode, isPrintRun(ctx)]).toEqual(["print", false]);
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

test("Pi reads its settings once for each check: before a prompt, between turns and at the end", async () => {
	const { bed, pi } = await piAlone();
	const seen = [];
	shadow(pi.session.settingsManager, "getCompactionSettings", (read) => (model) => {
		seen.push(pi.session.isStreaming && pi.session.state.pendingToolCalls.size === 0 ? "check" : "other read");
		return read(model);
	});
	pi.session.subscribe(
		({ type, message }) => type === "message_end" && message.role !== "system" && seen.push(message.role),
	);
	bed.provider.agent.queue(emit(100));
	await pi.prompt("Work");
	expect(seen).toEqual(["check", "user", "assistant", "toolResult", "check", "assistant", "check"]);
});

test("the session knows which tools are running", async () => {
	const running = [];
	const probe = (api) => api.on("tool_result", () => void running.push(pi.session.state.pendingToolCalls.size));
	const { bed, pi } = await piAlone(1000, [probe]);
	bed.provider.agent.queue(emit(100));
	await pi.prompt("Work");
	expect(running).toEqual([1]);
});

test("an RPC abort goes through the session's method, also while Pi is idle", async () => {
	const bed = await createBed({
		extension: false,
		before: [
			`import { liveSession, shadow } from ${JSON.stringify(join(import.meta.dirname, "../../../src/pi/live-session.ts"))};
			export default (pi) => pi.on("session_start", (_event, ctx) => void shadow(liveSession(ctx), "abort", () => async () => ctx.ui.notify("Heard")));`,
		],
	});
	const pi = await bed.rpc();
	await pi.abort();
	expect(pi.notifications).toMatchObject([{ message: "Heard" }]);
});

test("the session's runner applies other extensions' header hooks", async () => {
	const add = (api) => api.on("before_provider_headers", ({ headers }) => void Object.assign(headers, { team: "a" }));
	const { extensionRunner } = (await piAlone(1000, [add])).pi.session;
	expect(extensionRunner.hasHandlers("before_provider_headers")).toBe(true);
	expect(await extensionRunner.emitBeforeProviderHeaders({})).toEqual({ team: "a" });
});

test("a checkpoint that an extension appends is in force, and may be compacted again", async () => {
	const bed = await createBed({
		extension: false,
		before: [
			`import { replaceCheckpoint } from ${JSON.stringify(join(import.meta.dirname, "../../../src/pi/replace-checkpoint.ts"))};
			export default (pi) => pi.registerCommand("replace", { handler: (firstKeptEntryId, ctx) =>
				replaceCheckpoint(pi, ctx, "edit", { summary: "REPLACED", firstKeptEntryId, tokensBefore: 1 }) });`,
		],
	});
	const session = bed.session().user("FIRST").assistant("Yes.").user("Second");
	const cut = session.lastId;
	const pi = await bed.rpc({ session: generateSession({ tokens: 30_000 }, session.assistant("Yes.")) });
	await pi.command(`/replace ${cut}`);
	expect((await pi.send({ type: "get_messages" })).messages).toContainEqual(
		expect.objectContaining({ summary: "REPLACED" }),
	);
	await pi.compact();
	expect(bed.provider.requests[0].text).toContain("REPLACED");
	expect(bed.provider.requests[0].text).not.toContain("FIRST");
});

test("a message that is stored while a request is put together has that place in the next request", async () => {
	const add = (api) => {
		const stop = api.on("context_with_system", ({ messages }, ctx) => {
			stop();
			return { messages: [...messages, messageForRequest(api, ctx, "note", "ADDED")] };
		});
	};
	const { bed, pi } = await piAlone(1000, [add]);
	bed.provider.agent.queue(emit(100));
	await pi.prompt("Work");
	const [first, second] = bed.provider.requests;
	expect(first.lastText).toContain("ADDED");
	expect(pi.session.messages).toContainEqual(expect.objectContaining({ content: "ADDED" }));
	expect(second.text.startsWith(first.text)).toBe(true);
});
