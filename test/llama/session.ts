/** The real Pi on its own llama.cpp provider, with a scripted agent that thinks and reads files. */
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { vi } from "vitest";
import type { RpcPi } from "../bed/drivers/rpc.ts";
import { callTool, createBed, PI_DIR } from "../bed/index.ts";
import { randomModel } from "./model.ts";
import { ScriptedProxy } from "./proxy.ts";
import { MODEL_ID, startServer } from "./server.ts";

const PROVIDER = "llama.cpp";
const WORDS = "the parser reads a line of input and then hands each token to its caller if no error is found".split(
	" ",
);
/** Both sides' prompts are in the vocabulary, so that neither pays for being spelled out letter by letter. */
const PROMPT_FILES = [
	join(import.meta.dirname, "../../src/kit/prompt/*.ts"),
	join(PI_DIR, "dist/core/{system-prompt,compaction/*}.js"),
];
export const MODEL = randomModel(
	[...WORDS, ...globSync(PROMPT_FILES).map((file) => readFileSync(file, "utf8"))].join(" "),
);

export interface Session {
	readonly pi: RpcPi;
	readonly proxy: ScriptedProxy;
	/** One run, each step of which adds about 1,400 tokens. Gives the last answer. */
	work(steps: number): Promise<string | undefined>;
}

export function prose(words: number, seed: number): string {
	const wordAt = (at: number): string => WORDS[Math.floor(Math.abs(Math.sin(seed * 7919 + at)) * 1e6) % WORDS.length];
	return Array.from({ length: words }, (_, at) => wordAt(at)).join(" ");
}

/** Pi runs offline here, where it lists only the models that an earlier refresh stored. */
async function storedModels(url: string): Promise<object> {
	const { createLlamaProvider } = await import(pathToFileURL(join(PI_DIR, "dist/extensions/llama/provider.js")).href);
	let stored: unknown;
	await createLlamaProvider().provider.refreshModels({
		allowNetwork: true,
		signal: AbortSignal.timeout(30_000),
		credential: { type: "api_key", env: { LLAMA_BASE_URL: url } },
		publish: ({ persist }: { persist: unknown }) => (stored = persist),
	});
	return { [PROVIDER]: stored };
}

/** Without a preset, Pi runs alone. Each session has a server of its own, so none finds another's cache. */
export async function startSession(template: string, preset?: string): Promise<Session> {
	const bed = await createBed({
		extension: preset !== undefined,
		smartCompaction: { preset },
		thinking: "medium",
	});
	const proxy = new ScriptedProxy(await startServer(bed, MODEL, template));
	const url = await proxy.listen();
	bed.write(bed.agentPath("models-store.json"), await storedModels(url));
	const pi = await bed.rpc({ env: { LLAMA_BASE_URL: url } });
	// Pi may start before it has read the stored models.
	await vi.waitFor(() => pi.setModel(PROVIDER, MODEL_ID), { timeout: 30_000 });
	let step = 0;
	function work(steps: number): Promise<string | undefined> {
		for (const end = step + steps; step < end; step++) {
			const path = bed.write(`notes-${step}.txt`, prose(1200, step));
			proxy.replies.push({ ...callTool("read", { path }), thinking: prose(100, -step) });
		}
		return pi.prompt("Read the next notes.");
	}
	return { pi, proxy, work };
}
