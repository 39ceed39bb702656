/** Answers every kind of request at random: mostly well, and sometimes in each way that a provider fails. */
import { setTimeout as sleep } from "node:timers/promises";
import { type Bed, callTool, emit, httpError, type RecordedRequest, summaryText } from "../bed/standalone.ts";
import type { Random } from "./random.ts";

/** Marks an answer that must never become a checkpoint. */
export const UNUSABLE = "unusable-answer";
/** Side requests report output tokens from here up, each its own number, which so identifies its bill. */
export const FIRST_SERIAL = 1000;

const FAULTS = {
	"HTTP 500": httpError(500),
	"HTTP 429": httpError(429, "Rate limit reached"),
	"HTTP 401": httpError(401),
	"HTTP 400": httpError(400, "Invalid request"),
	"HTTP 413": httpError(413),
	overflow: httpError(400, "prompt is too long: 99999 tokens > 32000 maximum"),
	"dropped connection": { drop: true },
	"dropped stream": { text: summaryText({ goal: UNUSABLE }), drop: "mid-stream" },
};
const BAD_ANSWERS = {
	"cut-off answer": { text: summaryText({ goal: UNUSABLE }), stop: "length" },
	"empty answer": { text: "" },
	"tool call for an answer": { text: summaryText({ goal: UNUSABLE }), ...callTool("emit", { chars: 1 }) },
};

export class UnreliableModel {
	/** While set, the agent answers at once and nothing fails. */
	isCalm = false;
	/** Runs once, while the next request of that side waits for its answer. */
	ambush: { side: "agent" | "summarizer"; act(): void } | undefined;
	/** Since the step began. */
	faults: string[] = [];
	#agent: Random;
	#summarizer: Random;
	#count: (event: string) => void;
	#serial = FIRST_SERIAL;

	constructor({ provider }: Bed, random: Random, count: (event: string) => void) {
		this.beginStep(random);
		this.#count = count;
		for (const script of [provider.agent, provider.summary, provider.state, provider.remoteCompaction]) {
			script.always((request) => this.#answer(request));
		}
	}

	/** Each side has its own stream, so that the agent gets the same replies however many summaries are asked for. */
	beginStep(random: Random): void {
		this.#agent = random.fork();
		this.#summarizer = random.fork();
		this.faults = [];
	}

	async #answer(request: RecordedRequest) {
		const side = request.kind === "agent" ? "agent" : "summarizer";
		const random = this.#summarizer;
		if (this.ambush?.side === side) {
			this.ambush.act();
			this.ambush = undefined;
			await sleep(random.between(0, 40));
		}
		if (side === "agent") return this.#fault(side, FAULTS, 3) ?? this.#turn();
		const serial = ++this.#serial;
		const reply = this.#fault(side, { ...FAULTS, ...BAD_ANSWERS }, 15) ?? this.#sideAnswer(request, serial);
		// A slow answer lets background work overlap whatever comes next.
		return { ...reply, usage: { output: serial }, delayMs: random.percent(20) ? random.between(20, 200) : 0 };
	}

	#fault(side: string, faults: object, chance: number) {
		const random = side === "agent" ? this.#agent : this.#summarizer;
		if (this.isCalm || !random.percent(chance)) return undefined;
		const [name, reply] = random.pick(Object.entries(faults));
		this.faults.push(`${side}: ${name}`);
		this.#count(`fault: ${name}`);
		return reply;
	}

	#turn() {
		const random = this.#agent;
		if (this.isCalm || random.percent(30)) return { text: "Done." };
		const call = () => emit(random.between(500, 16_000), { fail: random.percent(10) }).toolCalls ?? [];
		return { toolCalls: random.percent(25) ? [...call(), ...call()] : call() };
	}

	#sideAnswer({ kind }: RecordedRequest, serial: number) {
		const text = `answer-${serial}`;
		if (kind === "remote-compaction") return { items: [{ type: "compaction", encrypted_content: text }] };
		if (kind === "state") return { text: JSON.stringify({ edits: [{ op: "add", kind: "work", text: "Go on." }] }) };
		return { text: summaryText({ goal: text }) };
	}
}
