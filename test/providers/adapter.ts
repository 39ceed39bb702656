import { declareModel } from "../bed/models.ts";
import { CODEX_KEY } from "../bed/provider/codex.ts";

/** Pi's own client for an API, aimed at `baseUrl`, with a key of its own so that it looks for no other. */
export async function adapter(api, baseUrl, fields = {}) {
	const { streamSimple } = await import(`@earendil-works/pi-ai/api/${api}`);
	const access = {
		apiKey: api === "openai-codex-responses" ? CODEX_KEY : "loopback",
		env: { AWS_BEDROCK_FORCE_HTTP1: "1", AWS_REGION: "us-east-1", NO_PROXY: "*", no_proxy: "*" },
	};
	return {
		model: declareModel({ api, baseUrl, name: "Main", compat: {}, ...fields }),
		streamSimple: (model, context, options) => streamSimple(model, context, { ...options, ...access }),
	};
}
