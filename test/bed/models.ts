import { CODEX_KEY } from "./provider/codex.ts";
import type { Api, Usage } from "./provider/types.ts";

/** Dollars per million tokens. */
export const PRICES = { input: 1, cacheRead: 0.1, cacheWrite: 1.25, output: 5 };

/** A model as in Pi's models.json, with its provider's id. Other fields of that file pass through. */
export interface BedModel {
	provider: string;
	id: string;
	api: Api;
	contextWindow: number;
	maxTokens: number;
	reasoning: boolean;
	input: ("text" | "image")[];
	cost: typeof PRICES;
	compat?: Record<string, unknown>;
	[field: string]: unknown;
}

export function declareModel(fields: Partial<BedModel> = {}): BedModel {
	return {
		provider: "loop",
		id: "main",
		api: "anthropic-messages",
		contextWindow: 200_000,
		maxTokens: 16_384,
		reasoning: true,
		input: ["text", "image"],
		cost: PRICES,
		...fields,
	};
}

export function modelsJson(models: BedModel[], url: string): object {
	const providers = [...Map.groupBy(models, (model) => model.provider)].map(([id, own]) => [
		id,
		{
			baseUrl: `${url}/${id}`,
			api: own[0].api,
			apiKey: own.some(({ api }) => api === "openai-codex-responses") ? CODEX_KEY : "sk-loopback",
			models: own.map(({ provider, ...model }) => model),
		},
	]);
	return { providers: Object.fromEntries(providers) };
}

/** What these requests cost at `PRICES`, in units of one uncached input token. */
export function bill(requests: { usage: Usage }[]): number {
	const costs = requests.flatMap(({ usage }) => Object.entries(PRICES).map(([part, price]) => usage[part] * price));
	return costs.reduce((sum, cost) => sum + cost, 0);
}
