import type { Block, Message, Usage } from "./types.ts";

/** What the Completions and Responses dialects share. */

export function errorBody(status: number, message: string, code?: string): object {
	const type = status >= 500 ? "server_error" : "invalid_request_error";
	return { error: { message, type, param: null, code: code ?? null } };
}

export const roleOf = (role: string) => (role === "developer" ? "system" : role) as Message["role"];

export const promptTokens = (usage: Usage): number => usage.input + usage.cacheRead + usage.cacheWrite;

export const tokenDetails = (usage: Usage) => ({
	cached_tokens: usage.cacheRead,
	cache_write_tokens: usage.cacheWrite,
});

/** The reasoning effort and the tools are rendered ahead of the conversation, so a change to either misses the cache. */
export function leadingBlocks(effort: string | undefined, tools: object[] = []): Block[] {
	const definitions = tools.map((tool) => JSON.stringify(tool));
	return [{ key: `effort ${effort}`, text: "" }, ...definitions.map((text) => ({ key: text, text }))];
}

export function splitSystem(all: Message[]): { system: string; messages: Message[] } {
	return all[0]?.role === "system" ? { system: all[0].text, messages: all.slice(1) } : { system: "", messages: all };
}
