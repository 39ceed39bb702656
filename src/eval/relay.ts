/** A folder in place of a provider: each request becomes a file, and anyone may write the answer beside it. */
import { accessSync, constants, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Api, getCurrentSystemPrompt, getCurrentTools, type Message, type Model } from "@earendil-works/pi-ai";
import { SessionError } from "../library/errors.ts";
import { textOf } from "../session/messages.ts";
import { messageOf } from "../text/format.ts";
import { type Backend, textBackend } from "./backend.ts";
import { hashOf } from "./repeatable.ts";

const POLL_MS = 250;
const REQUEST = ".request.md";
const ANSWER = ".answer.md";

/** It has the sizes and prices of `like`. Without that, it takes any `window` that is asked for. */
export function relayModel(like: Model<Api> | undefined, window = 0): Model<Api> {
	const free = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
	const { id = "model", contextWindow = Math.max(200_000, window), maxTokens = 32_000, cost = free } = like ?? {};
	const origin = { provider: "relay", api: "relay", baseUrl: "relay:", id, name: id };
	return { ...origin, reasoning: false, input: ["text", "image"], contextWindow, maxTokens, cost };
}

function part(title: string, text: string): string {
	return `======== ${title} ========\n${text}\n`;
}

function partOf(message: Message): string[] {
	if (message.role === "system") return [];
	if (message.role === "user") return [part("USER", textOf(message))];
	if (message.role === "toolResult") {
		return [part(`TOOL ${message.isError ? "ERROR" : "RESULT"} ${message.toolCallId}`, textOf(message))];
	}
	const blocks = message.content.map((block) => {
		if (block.type === "toolCall") return `[tool call ${block.id}] ${block.name} ${JSON.stringify(block.arguments)}`;
		return block.type === "thinking" ? `[thinking]\n${block.thinking}\n[end of thinking]` : block.text;
	});
	return [part("ASSISTANT", blocks.join("\n"))];
}

function render(messages: Message[]): string {
	const tools = getCurrentTools(messages).map(({ name, description }) => `${name}: ${description}`);
	return [
		part("SYSTEM", getCurrentSystemPrompt(messages)),
		...(tools.length > 0 ? [part("TOOLS", tools.join("\n"))] : []),
		...messages.flatMap(partOf),
	].join("\n");
}

function readAnswer(path: string): string {
	try {
		const bytes = readFileSync(path);
		// Windows PowerShell writes UTF-16. The decoder drops either byte order mark.
		const text = new TextDecoder(bytes[0] === 0xff ? "utf-16le" : "utf-8").decode(bytes);
		return text.replace(/\r\n?/g, "\n").trim();
	} catch {
		return "";
	}
}

/** `onWaiting` hears of each request that has no answer yet. */
export function relayBackend(folder: string, onWaiting: (request: string) => void): Backend {
	try {
		mkdirSync(folder, { recursive: true, mode: 0o700 });
		accessSync(folder, constants.W_OK);
	} catch (error) {
		throw new SessionError("input", `--relay needs a folder that can be written to: ${messageOf(error)}`);
	}
	const announced = new Set<string>();
	return textBackend(async ({ row, purpose }, messages, { signal }) => {
		const text = render(messages);
		const hash = hashOf(text, 12);
		// The same request may have been made for another row, or in an earlier run.
		const known = readdirSync(folder).filter((file) => file.endsWith(hash + ANSWER) || file.endsWith(hash + REQUEST));
		const fresh = [row, purpose, hash].map((word) => word.toLowerCase().replace(/[^a-z\d]+/g, "-")).join(".");
		const stem = join(folder, known.sort()[0]?.replace(/\.\w+\.md$/, "") ?? fresh);
		let answer = readAnswer(stem + ANSWER);
		if (answer) return answer;
		if (!announced.has(stem)) {
			announced.add(stem);
			// Whoever watches the folder must not see half a request.
			writeFileSync(`${stem}.part`, text);
			renameSync(`${stem}.part`, stem + REQUEST);
			onWaiting(stem + REQUEST);
		}
		// An answer that is still being written differs from one look to the next.
		for (let before = ""; !answer || answer !== before; answer = readAnswer(stem + ANSWER)) {
			before = answer;
			await sleep(POLL_MS, undefined, { signal });
		}
		return answer;
	});
}
