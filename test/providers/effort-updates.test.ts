import { expect, test } from "vitest";
import { emit } from "../bed/index.ts";
import { artifactsIn, ask, attached, nativeBed, OPENAI, padded } from "../conformance/native/support.ts";

test("an artifact is made from the cache and replayed without two changes of effort in a row", async () => {
	const model = { ...OPENAI, compat: { supportsMidConvoEffort: true } };
	const bed = await nativeBed({ model, thinking: "high" });
	const pi = await bed.sdk();
	await pi.prompt("word ".repeat(20_000));
	bed.provider.agent.queue(emit(10), emit(10), emit(10));
	await pi.prompt(padded("Work."));
	await pi.compact();
	await attached(pi);

	const { usage, tokens } = bed.provider.lastRequest("remote-compaction");
	expect(usage.cacheRead / tokens).toBeGreaterThan(0.97);
	const request = await ask(bed, pi);
	expect(artifactsIn(request)).toHaveLength(1);
	const types = request.body.input.map(({ type }) => type).join();
	expect(types).toMatch(/configuration_update$/);
	expect(types).not.toContain("configuration_update,configuration_update");
});
