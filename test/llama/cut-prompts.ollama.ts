// Ollama as Pi's manual sets it up: no window is declared, so Pi assumes 128,000 tokens.
import { expect, test } from "vitest";
import { callTool, createBed } from "../bed/index.ts";
import { factsIn, OllamaProxy, startOllama } from "./ollama.ts";
import { MODEL_ID } from "./server.ts";
import { MODEL, prose } from "./session.ts";

const WINDOW = 12_288;
const STEPS = 16;

/** Without a preset, Pi runs alone. */
async function start(window: number, preset?: string, compaction = {}) {
	const settings = { defaultProvider: "ollama", defaultModel: MODEL_ID, compaction };
	const bed = await createBed({ extension: !!preset, smartCompaction: { preset }, emitTool: false, settings });
	const proxy = new OllamaProxy();
	const serve = async (window: number) => {
		proxy.upstream = { url: await startOllama(bed, MODEL, window), window };
	};
	await serve(window);
	const baseUrl = `${await proxy.listen()}/v1`;
	const ollama = { baseUrl, api: "openai-completions", apiKey: "ollama", models: [{ id: MODEL_ID }] };
	bed.write(bed.agentPath("models.json"), { providers: { ollama } });
	const pi = await bed.rpc();
	const work = (steps: number) => {
		for (let step = 0; step < steps; step++) {
			const path = bed.write(`notes-${step}.txt`, prose(1000, step));
			proxy.replies.push({ text: `I found FACT-${step}.`, ...callTool("read", { path }) });
		}
		return pi.prompt("Read the notes.");
	};
	const cutRequests = () =>
		proxy.exchanges.filter(({ kind, sent, seen }) => kind === "agent" && seen.length < sent.length);
	const warnings = () => pi.notifications.filter(({ level }) => level !== "info").map(({ message }) => message);
	return { pi, proxy, serve, work, cutRequests, warnings };
}

test("Pi alone loses the start of a long run without a word", async ({ annotate }) => {
	const { proxy, work, cutRequests, warnings } = await start(WINDOW);
	expect(await work(STEPS)).toBe("Done.");
	const seen = proxy.exchanges.at(-1)?.seen ?? [];
	await annotate(`${cutRequests().length} requests cut; the model ends with ${seen.length} of ${STEPS} facts`);
	expect(seen).not.toContain("FACT-0");
	expect(warnings()).toEqual([]);
});

test.for(["default", "instant"])("%s learns the window, says so, and loses nothing", async (preset, { annotate }) => {
	const { proxy, work, cutRequests, warnings } = await start(WINDOW, preset);
	expect(await work(STEPS)).toBe("Done.");
	await annotate(`${cutRequests().length} requests cut. ${warnings()[0]}`);
	expect(warnings()[0]).toMatch(/window of only about 1[12][\d.]*k tokens.*OLLAMA_CONTEXT_LENGTH/s);
	expect(cutRequests().length).toBeLessThanOrEqual(3);
	expect(proxy.exchanges.findLast(({ kind }) => kind === "agent")?.seen).toHaveLength(STEPS);
});

test("a summary of a prompt that Ollama has cut is not stored", async () => {
	const { pi, proxy, serve, work, warnings } = await start(32_768, "default", { keepRecentTokens: 500 });
	await work(11);
	await serve(10_240);
	const { summary } = await pi.compact();
	const [first] = proxy.exchanges.filter(({ kind }) => kind === "summary");
	expect(first.seen).not.toContain("FACT-0");
	expect(factsIn(summary).length).toBeGreaterThanOrEqual(10);
	expect(summary).toContain("FACT-0");
	expect(warnings().join()).toContain("cuts long prompts");
});

test("on Ollama's default of 4,096 tokens, the user is told and nothing is compacted", async () => {
	const { pi, proxy, work, warnings } = await start(4096, "default", { keepRecentTokens: 500 });
	expect(await work(7)).toBe("Done.");
	expect(warnings()).toEqual([expect.stringContaining("too small to compact")]);
	await expect(pi.compact()).rejects.toThrow();
	expect(proxy.exchanges.filter(({ kind }) => kind === "summary")).toEqual([]);
});
