/** The cached request on every shape of request that Pi's catalogue can lead to. */
import type { Api, Model } from "@earendil-works/pi-ai";
import { getBuiltinModels, getBuiltinProviders } from "@earendil-works/pi-ai/providers/all";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import type { BedOptions } from "../bed/bed.ts";
import type { SdkPi } from "../bed/drivers/sdk.ts";
import { CODEX_KEY } from "../bed/provider/codex.ts";
import { Bed } from "../bed/standalone.ts";
import { settled, stored } from "../conformance/project-state/support.ts";
import { EveryApi, type Received } from "./every-api.ts";

/** Bedrock's and OpenRouter's clients also go by the family in a model's name. */
const shapeOf = ({ api, compat, id }: Model<Api>): string =>
	JSON.stringify([api, Object.entries(compat ?? {}).sort(), /claude|gpt-6/.exec(id)]);
const catalogue: Model<Api>[] = getBuiltinProviders().flatMap((provider) => getBuiltinModels(provider));
const roomiestFirst = catalogue.toSorted((a, b) => +b.reasoning - +a.reasoning || b.contextWindow - a.contextWindow);
const MODELS = [...Map.groupBy(roomiestFirst, shapeOf).values()].map(([model]) => model);
const CASES = MODELS.map((model) => [`${model.api} ${model.provider}/${model.id}`, model] as const);

/** These need a sign-in or fetch their models, so their entries are declared under another name. */
const RENAMED = new Set(["radius", "google-ai-ultra"]);
const providerOf = ({ provider }: Model<Api>): string => (RENAMED.has(provider) ? `local-${provider}` : provider);

const server = new EveryApi();
let url: string;

beforeAll(async () => {
	url = await server.listen();
	const { fetch } = globalThis;
	vi.stubGlobal("fetch", (target: Request | URL | string, init?: RequestInit) => {
		const address = target instanceof Request ? target.url : String(target);
		return address.startsWith(`${url}/`) ? fetch(target, init) : Promise.reject(new Error(`Not loopback: ${address}`));
	});
});

afterAll(() => {
	vi.unstubAllGlobals();
	server.close();
});

function providerEntry([name, models]: [string, Model<Api>[]]): [string, object] {
	const [{ api, provider }] = models;
	const apiKey = api === "openai-codex-responses" ? CODEX_KEY : "sk-loopback";
	const declared = { api, authHeader: true, models: models.map(({ baseUrl, provider, type, ...entry }) => entry) };
	return [name, { baseUrl: `${url}/${name}`, apiKey, ...(name !== provider && declared) }];
}

/** One Pi for a whole suite, since starting it takes longer than a test. Gives it with an empty branch on a model. */
function sharedPi(options: BedOptions): (model: Model<Api>) => Promise<SdkPi> {
	let bed: Bed;
	let pi: SdkPi;
	beforeAll(async () => {
		const providers = Object.fromEntries([...Map.groupBy(MODELS, providerOf)].map(providerEntry));
		bed = await Bed.open({
			...options,
			model: { provider: providerOf(MODELS[0]), id: MODELS[0].id },
			settings: { compaction: { keepRecentTokens: 500 } },
			agentFiles: { "models.json": { providers } },
			env: {
				AWS_BEDROCK_FORCE_HTTP1: "1",
				AWS_EC2_METADATA_DISABLED: "true",
				AWS_REGION: "us-east-1",
				AZURE_OPENAI_BASE_URL: `${url}/azure`,
				CLOUDFLARE_ACCOUNT_ID: "account",
				CLOUDFLARE_GATEWAY_ID: "gateway",
			},
		});
		pi = await bed.sdk({ inMemory: true, ui: true });
	});
	afterAll(() => bed.close());
	return async (model) => {
		server.speak(model.api);
		const [first] = pi.session.getUserMessagesForForking();
		if (first) await pi.session.navigateTree(first.entryId);
		await pi.setModel(providerOf(model), model.id);
		expect(pi.session.model).toMatchObject({ id: model.id, api: model.api, baseUrl: expect.stringContaining(url) });
		pi.session.setThinkingLevel("medium");
		return pi;
	};
}

/** What a cache is keyed on, worked out apart from the code under test. */
function promptOf({ body }: Received): { fields: object; list: object[] } {
	const free = /^max_?(completion_?|output_?)?tokens$/i;
	const { messages, input, contents, context, ...fields } = JSON.parse(JSON.stringify(body), (key, value) =>
		free.test(key) ? undefined : value,
	);
	const list = messages ?? input ?? contents ?? context.messages;
	const isEffort = list.at(-1).output_config || list.at(-1).type === "configuration_update";
	return { fields, list: isEffort ? list.slice(0, -1) : list };
}

/** The latest request of this kind is the agent's request before it, with more at its end. */
function expectRepeat(kind: Received["kind"], changed: object = {}): void {
	const at = server.requests.findLastIndex((request) => request.kind === kind);
	expect(server.requests[at - 1]?.kind).toBe("agent");
	const [last, next] = server.requests.slice(at - 1, at + 1).map(promptOf);
	expect(next.fields).toEqual({ ...last.fields, ...changed });
	expect(next.list.slice(0, last.list.length)).toEqual(last.list);
	expect(JSON.stringify(next.list.at(-1))).toMatch(/<(checkpoint|state)-request>/);
}

async function expectCachedCompaction(pi: SdkPi, compact: () => Promise<unknown>): Promise<void> {
	const before = (await pi.compactions()).length;
	await compact();
	const details = (await pi.compactions()).slice(before).map((entry) => entry.details);
	expect(details.map(({ cachedRequest }) => cachedRequest.reason)).toEqual([undefined]);
	expectRepeat("summary");
}

const words = (count: number): string => "word ".repeat(count);

describe("default", () => {
	const on = sharedPi({ smartCompaction: { thresholdMode: "hard", hardLimitTokens: 20_000 } });

	test.each(CASES)("compacts from the cache on %s", async (_name, model) => {
		const pi = await on(model);
		const tools = pi.session.getActiveToolNames().filter((name) => name !== "grep");
		pi.session.setActiveToolsByName(tools);
		await pi.prompt(`Read this. ${words(2000)}`);
		// Some APIs put a change of tools at the end of the request.
		pi.session.setActiveToolsByName([...tools, "grep"]);
		await pi.prompt(`And this. ${words(500)}`);
		await expectCachedCompaction(pi, () => pi.compact());

		server.emits = [2000, 48_000];
		await expectCachedCompaction(pi, () => pi.prompt(`Work. ${words(6000)}`));
		expect(server.requests.at(-1)?.kind).toBe("agent");
	});
});

describe("project-state", () => {
	const on = sharedPi({ smartCompaction: { preset: "project-state" } });

	test.each(CASES)("updates from the cache on %s", async (_name, model) => {
		const pi = await on(model);
		const before = (await stored(pi)).length;
		server.emits = [100];
		await pi.prompt("Work.");
		expect(await settled(pi)).not.toContain("not updated");
		expect(await stored(pi)).toHaveLength(before + 1);
		const forbidsTools = /^\S+-responses (openai|openai-codex|azure)$/.test(`${model.api} ${model.provider}`);
		expectRepeat("state", forbidsTools ? { tool_choice: "none" } : {});
	});
});
