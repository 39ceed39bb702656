/** Pi's default models, with their prices, tiers, windows and cache lifetimes from its catalogue. */
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { calculateCost } from "@earendil-works/pi-ai";
import { getBuiltinModel } from "@earendil-works/pi-ai/providers/all";
import type { Usage } from "../../bed/provider/types.ts";
import { type BedOptions, PI_DIR } from "../../bed/standalone.ts";

// Pi does not export its defaults.
const { defaultModelPerProvider } = await import(pathToFileURL(join(PI_DIR, "dist/core/model-resolver.js")).href);

export type Vendor = "anthropic" | "openai" | "deepseek";

/** Where the catalogue gives no lifetime. OpenAI documents its own; DeepSeek's is assumed. */
const CACHE_SECONDS = { openai: 1800, deepseek: 3600 };

export function defaultModel(vendor: Vendor) {
	// Without its address, the model is served by the loopback provider.
	const { baseUrl, type, ...model } = getBuiltinModel(vendor, defaultModelPerProvider[vendor]);
	return { model, cacheSeconds: model.promptCache?.short ?? CACHE_SECONDS[vendor] };
}

export function vendorOptions(vendor: Vendor, clock: { now: number }): Pick<BedOptions, "model" | "provider"> {
	const { model, cacheSeconds } = defaultModel(vendor);
	const provider = {
		contextWindow: model.contextWindow,
		cacheLifetime: { ms: cacheSeconds * 1000, now: () => clock.now },
		billsCacheWrites: model.cost.cacheWrite > 0,
	};
	return { model, provider };
}

/** One request, priced by Pi. */
export function dollars(model, usage: Partial<Usage>): number {
	return calculateCost(model, { input: 0, cacheRead: 0, cacheWrite: 0, output: 0, ...usage, cost: {} }).total;
}
