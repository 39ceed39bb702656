// Reported in earendil-works/pi#8651.
import { expect, test } from "vitest";
import { createBed, emit, summaryText } from "../../bed/index.ts";

const TURNS = 4;
const sources = (label) =>
	Object.fromEntries(
		Array.from({ length: 120 }, (_, at) => [`src/module-${at}.ts`, `export const ${label} = ${at};\n`.repeat(200)]),
	);

test.each([8192, 32_768])("with a large diff, the checkpoint leaves a window of %i room to work", async (window) => {
	const bed = await createBed({
		git: true,
		files: sources("before"),
		model: { contextWindow: window, maxTokens: window / 4 },
		settings: { compaction: { keepRecentTokens: window / 16, reserveTokens: window / 8 } },
	});
	const session = bed.session().user("Rename the constant everywhere.");
	for (const [path, content] of Object.entries(sources("after"))) {
		bed.write(path, content);
		session.tool("edit", { path, newText: content.split("\n")[0] }, "Edited.");
	}
	session
		.assistant("Renamed.")
		.user("Check it. ".repeat(window / 32))
		.assistant("Checking.");
	bed.provider.summary.always(({ lastText }) => summaryText({ words: Number(/about (\d+) words/.exec(lastText)[1]) }));
	const pi = await bed.sdk({ session });

	await pi.compact();
	for (let turn = 0; turn < TURNS; turn++) {
		bed.provider.agent.queue(emit(window / 5), "Done.");
		await pi.prompt(`Step ${turn}.`);
	}

	const compactions = await pi.compactions();
	expect(compactions).toHaveLength(1);
	const [{ summary }] = compactions;
	expect(summary).toMatch(/Changed \(120\):[\s\S]*\+export const after/);
	expect(summary.length / 4).toBeLessThan(window / 4);
	expect(bed.emitted()).toHaveLength(TURNS);
	expect(bed.provider.requests.filter(({ refusal }) => refusal)).toEqual([]);
});
