// Errors that read as final, and that Pi waits out.
import { describe, expect, test } from "vitest";
import { createBed, httpError, summaryText } from "../../bed/index.ts";

describe.each([
	["Pi alone", { extension: false }],
	["default", {}],
])("%s", (_who, options) => {
	const open = (more) => createBed({ api: "openai-completions", ...options, ...more });
	const settings = { retry: { enabled: true, baseDelayMs: 400, maxRetries: 3 } };

	test.each([
		[429, "Too many tokens, please wait before trying again."],
		[403, "Provider returned error"],
	])("waits out a second of %d %j", async (status, message) => {
		const bed = await open({ settings });
		let until = 0;
		bed.provider.summary.always(() => {
			until ||= Date.now() + 1000;
			return Date.now() < until ? httpError(status, message) : summaryText();
		});
		const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }) });
		await pi.compact();
		expect(await pi.compactions()).toHaveLength(1);
		expect(bed.provider.requests.length).toBeLessThan(6);
	});
});
