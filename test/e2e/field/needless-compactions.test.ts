// A compaction that nobody needs, or that frees too little.
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { PI_LIBRARY } from "../../bed/drivers/launch.ts";
import { createBed, emit } from "../../bed/index.ts";

const WHO = [
	["Pi alone", { extension: false }],
	["ours", {}],
] as const;

test.each(WHO)("%s: thinking that the provider drops does not fill the context", async (_who, options) => {
	const bed = await createBed({
		model: { contextWindow: 128_000 },
		thinking: "high",
		provider: { dropsEarlierThinking: true },
		...options,
	});
	let turn = 0;
	bed.provider.agent.always(() => ({ thinking: `Thought ${turn++}. `.padEnd(32_000, "hmm, so "), text: "Answer." }));
	const pi = await bed.rpc();
	for (let count = 0; count < 18; count++) await pi.prompt(`Question ${count}. ${"detail ".repeat(300)}`);
	expect(await pi.compactions()).toHaveLength(0);
});

test("a draft that was vetoed is not used once the context has doubled", async () => {
	const veto = `export default (pi) => { let n = 0; pi.on("session_before_compact", () => n++ === 0 ? { cancel: true } : undefined); }`;
	const bed = await createBed({ after: [veto] });
	const pi = await bed.rpc({ session: bed.generate({ tokens: 40_000 }) });
	await expect(pi.compact()).rejects.toThrow();
	bed.provider.agent.queue(...Array.from({ length: 12 }, () => emit(40_000)));
	await pi.prompt("Work.");
	const { details } = await pi.compact();
	expect(details.pipeline.tokensAfter).toBeLessThan(50_000);
});

test("a subagent's session that shares Pi's settings is not compacted in our place", async () => {
	const bed = await createBed({ smartCompaction: { thresholdMode: "hard", hardLimitTokens: 60_000 } });
	const library = await import(pathToFileURL(PI_LIBRARY).href);
	const delegate = {
		name: "delegate",
		label: "delegate",
		description: "Runs a subagent.",
		parameters: { type: "object", properties: {} },
		async execute() {
			await child.prompt("Do a small thing.");
			return { content: [{ type: "text", text: "Done." }], details: {} };
		},
	};
	const pi = await bed.sdk({ session: bed.generate({ tokens: 50_000 }), tools: [delegate] });
	const place = { cwd: bed.cwd, agentDir: bed.agentDir, settingsManager: pi.session.settingsManager };
	const resourceLoader = new library.DefaultResourceLoader({ ...place, noExtensions: true });
	await resourceLoader.reload();
	const entries = library.parseSessionEntries(bed.generate({ tokens: 30_000 }).toJsonl(bed.cwd));
	const sessionManager = library.SessionManager.inMemory(bed.cwd, undefined, entries);
	const { session: child } = await library.createAgentSession({ ...place, resourceLoader, sessionManager });
	bed.provider.agent.queue({ text: "word ".repeat(12_000), toolCalls: [{ name: "delegate", args: {} }] });
	await pi.prompt("Delegate.");
	const compactions = sessionManager.getEntries().filter(({ type }) => type === "compaction");
	child.dispose();
	expect(compactions).toHaveLength(0);
});
