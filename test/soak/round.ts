/** One Pi in one workspace, taken through random steps and checked after each. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { RpcPi } from "../bed/drivers/rpc.ts";
import { APIS, Bed } from "../bed/standalone.ts";
import { checkContext, checkPairing, checkUnbroken, SessionFile, tagsIn } from "./checks.ts";
import type { Ending, Outcome } from "./control.ts";
import type { Random } from "./random.ts";
import { UnreliableModel } from "./unreliable-model.ts";

export const PRESETS = ["default", "instant", "extractive", "native", "project-state"];
const STEPS = { prompt: 40, compact: 30, preset: 8, model: 5, tree: 5, fork: 3, reload: 3 };
const INTERRUPTIONS = {
	steer: 8,
	"follow-up": 8,
	"extension message": 8,
	abort: 8,
	compact: 4,
	preset: 3,
	model: 2,
	kill: 1,
};
/** These stop a run on purpose, and whether one comes in time differs from one Pi to the next. */
const STOPPING = ["abort", "compact", "kill"];
const MESSAGES = ["steer", "follow-up", "extension message"];
const SMALL = { contextWindow: 32_000, maxTokens: 4000 };
/** Longer than the extension waits before it resumes an agent that a manual compaction stopped. */
const QUIET_MS = 130;

export class Round {
	readonly bed: Bed;
	pi: RpcPi;
	file: SessionFile;
	/** What was done, for the report of a failure. */
	readonly history: string[] = [];
	#seeds: Random;
	/** This step's. */
	#random: Random;
	#count: (event: string) => void;
	#model: UnreliableModel;
	/** Undefined for Pi alone. */
	#preset: string | undefined;
	#messages = 0;
	/** The messages of this step that Pi has accepted. */
	#accepted: string[] = [];
	#checkedRequests = 0;
	#wasKilled = false;

	/** With no preset, Pi runs alone: it takes the same steps, and nothing is checked. */
	static async open(random: Random, preset: string | undefined, count: (event: string) => void): Promise<Round> {
		const api = random.pick(APIS);
		const provider = { "openai-responses": "openai", "openai-codex-responses": "openai-codex" }[api] ?? "loop";
		const bed = await Bed.open({
			model: { ...SMALL, api, provider },
			models: [{ ...SMALL, api: random.pick(APIS.slice(0, 3)) }],
			thinking: random.pick(["off", "low"]),
			settings: {
				compaction: { keepRecentTokens: 1000, reserveTokens: 12_000 },
				retry: { enabled: random.percent(50), baseDelayMs: 5, maxRetries: 1 },
			},
			extension: preset !== undefined,
			smartCompaction: { preset, hardLimitTokens: random.pick([14_000, 400_000]), prepareAtTokens: 8000 },
			agentFiles: { "compaction.json": random.percent(60) ? { model: "other/helper" } : {} },
			before: [join(import.meta.dirname, "remote-control.ts")],
			files: { "a.ts": "one\n" },
			git: random.percent(30),
		});
		const round = new Round(bed, random, preset, count);
		round.pi = await bed.rpc({ session: bed.generate({ tokens: 4000, thinking: false }) });
		round.file = new SessionFile(round.pi.sessionFile);
		await round.#probe();
		round.file.check();
		return round;
	}

	private constructor(bed: Bed, random: Random, preset: string | undefined, count: (event: string) => void) {
		this.bed = bed;
		this.#seeds = random;
		this.#preset = preset;
		this.#count = count;
		this.#model = new UnreliableModel(bed, random, count);
	}

	async step(): Promise<Outcome> {
		const random = this.#seeds.fork();
		this.#random = random.fork();
		this.#model.beginStep(random);
		const firstEvent = this.pi.events.length;
		const step = random.weighted(STEPS);
		const isBusy = step === "prompt" || step === "compact";
		let isComparable = isBusy;
		let hadTimedMessage = false;
		let interruption: Promise<unknown> | undefined;
		let timer: Promise<void> | undefined;
		this.#accepted = [];
		if (step === "compact") await this.#prompt(` ${"and so on ".repeat(450)}`);
		if (isBusy && random.percent(50)) {
			const side = step === "compact" || random.percent(50) ? "summarizer" : "agent";
			const delayMs = random.percent(35) ? random.between(0, 60) : undefined;
			const when = delayMs === undefined ? `while the ${side} waits` : "at any moment";
			const kinds = Array.from({ length: random.between(1, 2) }, () => random.weighted(INTERRUPTIONS));
			isComparable = !kinds.some((kind) => STOPPING.includes(kind));
			hadTimedMessage = delayMs !== undefined && kinds.some((kind) => MESSAGES.includes(kind));
			const act = () => {
				interruption = Promise.all([...new Set(kinds)].map((kind) => this.#do(kind, when)));
				interruption.catch(() => {});
			};
			if (delayMs === undefined) this.#model.ambush = { side, act };
			else timer = sleep(delayMs).then(act);
		}
		await this.#do(step, "between runs");
		this.#model.ambush = undefined;
		await timer;
		await interruption;
		if (this.#wasKilled) await this.#restart();
		await this.#settle(interruption !== undefined);
		const run = isComparable ? { ...this.#endingSince(firstEvent), hadTimedMessage } : undefined;
		if (step === "prompt" && !interruption) checkUnbroken(this.pi.events.slice(firstEvent));
		const probe = !isBusy || interruption !== undefined ? await this.#probe() : undefined;
		const compactions = this.#preset ? this.#check(probe !== undefined) : this.file.check().length;
		return { compactions, run, probe };
	}

	#endingSince(firstEvent: number): Ending {
		const events = this.pi.events.slice(firstEvent);
		const at = events.findLastIndex(({ type, message }) => type === "message_end" && message.role === "assistant");
		const last = events[at]?.message;
		const hadNothingToCompact = !events
			.slice(at)
			.some(({ type, reason }) => type === "compaction_start" && reason === "overflow");
		const faults = this.#model.isCalm ? [] : [...this.#model.faults];
		return { stopReason: last?.stopReason, error: last?.errorMessage, faults, hadNothingToCompact };
	}

	async #do(action: string, when: string): Promise<void> {
		this.history.push(`${action} ${when} (${this.#preset})`);
		this.#count(`${action} ${when}`);
		try {
			await this.#actions[action]();
		} catch (error) {
			if (!this.#wasKilled) throw error;
		}
	}

	#actions = {
		prompt: () => this.#prompt(),
		// A compaction may fail. A Pi that died of it is noticed by the next command.
		compact: () => this.pi.compact(this.#random.percent(15) ? "the parser" : undefined).catch(() => {}),
		steer: () => this.#send((tag) => this.pi.steer(tag)),
		"follow-up": () => this.#send((tag) => this.pi.followUp(tag)),
		"extension message": () =>
			this.#send((tag) => this.pi.command(`/soak-send ${this.#random.pick(["steer", "followUp"])} ${tag}`)),
		abort: () => this.pi.abort(),
		kill: () => {
			this.#wasKilled = true;
			return this.pi.kill();
		},
		preset: () => {
			const preset = this.#random.pick(PRESETS);
			if (!this.#preset) return undefined;
			this.#preset = preset;
			return this.pi.command(`/smart-compaction preset ${this.#preset}`);
		},
		model: () => {
			const { provider, id } = this.#random.pick([this.bed.model, { provider: "other", id: "helper" }]);
			return this.pi.setModel(provider, id);
		},
		reload: () => this.pi.command("/soak-reload"),
		tree: () => this.pi.command(`/soak-tree ${this.#earlierPrompt()}`),
		fork: async () => {
			await this.pi.send({ type: "fork", entryId: this.#earlierPrompt() });
			this.file = new SessionFile((await this.pi.state()).sessionFile);
		},
	};

	/** On any branch, but not the first: Pi writes no file for a fork without an answer in it. */
	#earlierPrompt(): string {
		const prompts = this.file.entries.filter((entry) => entry.message?.role === "user");
		return this.#random.pick(prompts.slice(1).slice(-12)).id;
	}

	async #send(deliver: (tag: string) => Promise<unknown>): Promise<void> {
		const tag = `message-${++this.#messages}-end`;
		await deliver(tag);
		this.#accepted.push(tag);
	}

	#prompt(padding = ""): Promise<void> {
		return this.#send((tag) => this.pi.prompt(tag + padding, { streamingBehavior: "followUp" }));
	}

	async #restart(): Promise<void> {
		this.#checkProcess();
		this.pi = await this.pi.restart();
		this.#wasKilled = false;
		// Pi's queues die with it.
		this.#accepted = [];
	}

	async #settle(mayResume: boolean): Promise<void> {
		for (let seen = -1; seen !== this.pi.eventsOf("agent_start").length; ) {
			seen = this.pi.eventsOf("agent_start").length;
			await this.pi.idle();
			if (mayResume) await sleep(QUIET_MS);
		}
	}

	/** A calm prompt also takes up whatever an abort left in Pi's queues. */
	async #probe(): Promise<Ending> {
		const firstEvent = this.pi.events.length;
		this.#model.isCalm = true;
		await this.#prompt();
		await this.#settle(false);
		const ending = this.#endingSince(firstEvent);
		this.#model.isCalm = false;
		return ending;
	}

	#check(probes: boolean): number {
		const compactions = this.file.check();
		const stored = new Set(tagsIn(this.file.entries));
		for (const tag of this.#accepted) assert(stored.has(tag), `lost message: ${tag}`);
		const branch = this.file.branch();
		const answer = branch.findLastIndex((entry) => entry.message?.role === "assistant");
		// A checkpoint that was applied to the request is stored only after its answer.
		if (probes && !branch.slice(answer).some(({ type }) => type === "compaction")) {
			checkContext(this.bed.provider.lastRequest("agent"), branch.slice(0, answer));
		}
		const { requests, faults } = this.bed.provider;
		checkPairing(requests.slice(this.#checkedRequests));
		this.#checkedRequests = requests.length;
		assert.deepEqual(faults, []);
		this.#checkProcess();
		for (const { details } of compactions) {
			this.#count(`compaction by ${details?.pipeline?.preset ?? "Pi"}`);
			if (details?.pipeline) this.#count(`checkpoint from ${details.pipeline.source}, ${details.pipeline.reason}`);
		}
		return compactions.length;
	}

	#checkProcess(): void {
		assert.deepEqual(this.pi.extensionErrors, [], `extension error: ${JSON.stringify(this.pi.extensionErrors)}`);
		assert.equal(this.pi.stderr, "", `Pi wrote to stderr: ${this.pi.stderr}`);
		const failed = this.pi.notifications.find(({ message }) => /Plugin ".*" failed/.test(message));
		assert(!failed, failed?.message);
	}

	async finish(): Promise<void> {
		assert.equal(await this.pi.close(), 0, "Pi did not exit in good order");
		this.#checkProcess();
	}
}
