/**
 * For a refusal whose words teach nothing. The request is sent again as it is, and then without one part after another.
 * A part stays out only if the provider takes the request without it, and then refuses it once more. Until then,
 * an answer that was given without it is set aside.
 */
import type { Api, AssistantMessage, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, defineEntry, formatCount, type Host, shortLine } from "../../../src/index.ts";
import { brokeOff, fieldsOf, learn, messagesBytes, modelName } from "../../../src/kit/index.ts";
import { BULK, type Omission, suspectsIn, without } from "./omissions.ts";
import { type Refusal, refusalIn } from "./refusals.ts";

const GUESS_LASTS_MS = 3600_000;
/** When nothing has helped, the same is not tried again for this long. */
const REST_MS = 5 * 60_000;
/** No plan stops short of this. */
const SMALLEST_WINDOW = 16_000;
const USUAL_PLAN_WINDOW = 200_000;

interface Findings {
	readonly leftOut: readonly Omission[];
	/** The provider took the last request without these. The next has them again, in case the refusal has passed. */
	readonly suspected?: readonly Omission[];
	/** Set once the model has refused thinking whose past had changed: the time of the latest that is left out. */
	readonly thinkingUpTo?: number;
}

const findingsEntry = defineEntry<Findings & { model: string }>("pi-compaction-left-out", 1, ({ leftOut }) =>
	Array.isArray(leftOut),
);

interface Trial {
	readonly omissions: Omission[];
	/** Equal for two trials that would send the same. */
	readonly key: string;
	readonly refusal: Refusal;
}

function namesOf(omissions: readonly Omission[]): string {
	return omissions.map(({ what }) => what).join(", ");
}

export class Fallback {
	/** The last request that the provider took lacked more than it must, and a summary of it would lose that. */
	tookTooLittle = false;
	readonly #host: Host;
	readonly #findings = new Map<string, Findings>();
	readonly #tried = new Map<string, number>();
	/** The request under way, before `#trial` is taken out of it. */
	#whole: readonly AgentMessage[] = [];
	#trial: Trial | undefined;
	#wasRefused = false;
	#status: number | undefined;
	#replaysArtifact = false;

	constructor(pi: ExtensionAPI, host: Host) {
		this.#host = host;
		pi.on("after_provider_response", ({ status }) => {
			this.#status = status;
		});
		pi.on("before_provider_request", ({ payload }) => {
			const { input } = fieldsOf(payload);
			this.#replaysArtifact = Array.isArray(input) && input.some((item) => item?.type === "compaction");
		});
		pi.on("session_tree", (_event, ctx) => this.read(ctx));
		pi.on("agent_settled", () => {
			this.#tried.delete(this.#trial?.key ?? "");
			this.#trial = undefined;
			this.#wasRefused = false;
		});
	}

	read({ sessionManager }: ExtensionContext): void {
		this.#findings.clear();
		for (const stored of findingsEntry.readAll(sessionManager.getBranch())) this.#findings.set(stored.model, stored);
	}

	/** What a compaction must do without too. It has its own excerpts, and its own rule on thinking. */
	refusedBy(models: readonly (Model<Api> | undefined)[]): readonly Omission[] {
		return [...new Set(models.flatMap((model) => (model ? this.#findingsFor(model).leftOut : [])))].filter(
			({ what }) => what !== BULK && what !== "thinking",
		);
	}

	edit(messages: readonly AgentMessage[], model: Model<Api>): readonly AgentMessage[] {
		const { leftOut, thinkingUpTo } = this.#findingsFor(model);
		this.#whole = without(leftOut, messages);
		if (thinkingUpTo !== undefined) {
			// Every compaction changes the past of the replies that it keeps.
			const compactedAt = messages.find(({ role }) => role === "compactionSummary")?.timestamp ?? 0;
			this.#whole = without([{ what: "thinking", from: 0, to: Math.max(thinkingUpTo, compactedAt) }], this.#whole);
		}
		this.#status = undefined;
		return without(this.#trial?.omissions ?? [], this.#whole);
	}

	/** Gives the reason if the answer is to be set aside, and the whole request sent once more. */
	accepted(model: Model<Api>, ctx: ExtensionContext): string | undefined {
		const { leftOut, suspected } = this.#findingsFor(model);
		const oldest = this.#whole.find(({ role }) => role === "toolResult")?.timestamp ?? Infinity;
		const trial = this.#trial;
		this.tookTooLittle = !!trial || leftOut.some(({ what, to }) => what === BULK && to >= oldest);
		if (trial || suspected) this.#store(model, { suspected: trial?.omissions });
		this.#trial = undefined;
		this.#wasRefused = false;
		this.#tried.clear();
		if (!trial) return undefined;
		const told = `The provider took the request only after leaving out ${namesOf(trial.omissions)}.`;
		if (!this.#waits(trial.refusal)) return `${told} That answer is set aside, to see if the refusal has passed.`;
		this.#host.notify(ctx, `${told} If it refuses that again, it stays out.`, "warning");
		return undefined;
	}

	/** True if the request is worth sending again. */
	refused(reply: AssistantMessage, model: Model<Api>, ctx: ExtensionContext): boolean {
		const refusal = refusalIn(reply, this.#status);
		if (!refusal) return false;
		const { leftOut, suspected } = this.#findingsFor(model);
		const thinking: Omission = { what: "thinking", from: 0, to: reply.timestamp };
		if (refusal.names === "thinking" && this.#sizeWithout([thinking]) !== this.#sizeWithout([])) {
			this.#store(model, { thinkingUpTo: thinking.to });
			this.#host.warnOnce("This model refuses its thinking from before a compaction or a repair, so that is left out.");
			return true;
		}
		if (suspected) {
			const isSize = suspected[0]?.what === BULK && this.#learnWindow(model, ctx);
			this.#store(model, { suspected: undefined, leftOut: isSize ? leftOut : [...leftOut, ...suspected] });
			const told = `The provider keeps refusing the request (${shortLine(refusal.message, 200)})`;
			const remedy = `This model goes on after leaving out ${namesOf(suspected)}; the session keeps everything.`;
			if (!isSize) this.#host.notify(ctx, `${told}. ${remedy}`, "warning");
			return true;
		}
		const since = this.#whole.findLastIndex((one) => one.role === "assistant" && !brokeOff(one));
		const waits = this.#waits(refusal);
		const isFirst = !this.#wasRefused && !(waits && this.#whole.slice(since + 1).some(brokeOff));
		this.#wasRefused = true;
		if (!isFirst && refusal.names === BULK && this.#learnWindow(model, ctx, USUAL_PLAN_WINDOW)) return true;
		const next = this.#untried(refusal);
		if (isFirst) return !!next && !waits;
		this.#trial = next;
		if (next) this.#tried.set(next.key, Date.now());
		return !!next;
	}

	/** These are not sent again unasked, so it takes the user's next prompt to show that the refusal lasts. */
	#waits({ isBilled }: Refusal): boolean {
		return isBilled || this.#replaysArtifact;
	}

	#untried(refusal: Refusal): Trial | undefined {
		const whole = this.#sizeWithout([]);
		const isNamed = ([first]: Omission[]): number => Number(first?.what === refusal.names);
		return suspectsIn(this.#whole)
			.filter(([first]) => !refusal.isBilled || first?.from !== 0)
			.filter((omissions) => !refusal.isExclusive || omissions.every(({ what }) => what === refusal.names))
			.sort((a, b) => isNamed(b) - isNamed(a))
			.values()
			.map((omissions) => ({ omissions, saved: whole - this.#sizeWithout(omissions) }))
			.map(({ omissions, saved }) => ({
				omissions,
				refusal,
				key: saved ? `${omissions[0]?.from && "new"} ${saved}` : "",
			}))
			.find(({ key }) => key && Date.now() - (this.#tried.get(key) ?? 0) > REST_MS);
	}

	#sizeWithout(omissions: readonly Omission[]): number {
		return messagesBytes(without(omissions, this.#whole).filter((one) => !brokeOff(one)));
	}

	/** Has the session compact below the size that was refused. False if that cannot be the cause, or has not helped. */
	#learnWindow(model: Model<Api>, ctx: ExtensionContext, likely?: number): boolean {
		const { tokens, limits } = this.#host.moment(ctx);
		const taken = this.#whole.reduce((most, one) => {
			if (one.role !== "assistant" || one.model !== model.id || brokeOff(one) || !one.usage) return most;
			const count = one.usage.input + one.usage.cacheRead + one.usage.cacheWrite;
			// A higher count was a miscount, or came before the limit.
			return count < tokens ? Math.max(most, count) : most;
		}, 0);
		const window = likely ?? Math.max(taken, Math.floor(tokens / 2));
		if (window >= tokens || tokens > limits.window || window < SMALLEST_WINDOW) return false;
		learn(this.#host.pi, model, { window, until: Date.now() + GUESS_LASTS_MS });
		const told = `The provider refuses a context of ${formatCount(tokens)} tokens`;
		this.#host.notify(ctx, `${told}, so for an hour this session keeps to ${formatCount(window)}.`, "warning");
		return true;
	}

	#findingsFor(model: Model<Api>): Findings {
		return this.#findings.get(modelName(model)) ?? { leftOut: [] };
	}

	#store(model: Model<Api>, change: Partial<Findings>): void {
		const findings = { ...this.#findingsFor(model), ...change };
		this.#findings.set(modelName(model), findings);
		findingsEntry.append(this.#host.pi, { model: modelName(model), ...findings });
	}
}
