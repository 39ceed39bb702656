import { describe, expect, test } from "vitest";
import { callTool, createBed, emit, image } from "../../bed/index.ts";

const small = { settings: { compaction: { keepRecentTokens: 200 } } };

describe("a loop", () => {
	const lines = (label) =>
		Array.from({ length: 900 }, (_, at) => `record ${at} of ${label} is checked against the ledger`);
	const CALLS = {
		"a file that changes": [
			false,
			(bed, n) => bed.write("f.txt", lines(n).join("\n")),
			() => callTool("read", { path: "f.txt" }),
		],
		"different commands with the same short result": [
			false,
			() => {},
			(n) => ({
				toolCalls: [
					{ name: "read", args: { path: "f.txt" } },
					{ name: "bash", args: { command: `touch ${n}` } },
				],
			}),
		],
		"the same output from the shell": [true, () => {}, (n) => callTool("bash", { command: `cat f.txt # ${n}` })],
		"the same output, which Pi cuts": [true, () => {}, () => callTool("bash", { command: "cat f.txt f.txt" })],
	};

	test.each(Object.keys(CALLS))("is judged by results: %s", async (name) => {
		const [isLoop, prepare, call] = CALLS[name];
		const bed = await createBed({ model: { contextWindow: 64_000 }, files: { "f.txt": lines("all").join("\n") } });
		let n = 0;
		bed.provider.agent.always(() => {
			prepare(bed, n);
			return n < 18 ? call(n++) : "Done.";
		});
		const pi = await bed.sdk();
		await pi.prompt("Review it.");
		expect((await pi.compactions()).length).toBeGreaterThan(3);
		expect(bed.provider.requests.some(({ text }) => text.includes("Stop rereading"))).toBe(isLoop);
	});

	test("is not a screenshot that changes", async () => {
		const bed = await createBed(small);
		const session = bed.session().user("Watch it.");
		for (let n = 0; n < 4; n++) {
			session.tool("read", { path: "screen.png" }, "Read image file", { images: [image(100, `${n}`)] });
			if (n < 3) session.compaction("Watching.", { firstKeptEntryId: session.entries.at(-2).id });
		}
		const pi = await bed.sdk({ session: session.assistant("Watching. ".repeat(200)), ui: true });
		await pi.compact();
		bed.provider.agent.queue(emit(10));
		await pi.prompt("Go on.");
		expect(bed.provider.lastRequest("agent").text).not.toContain("Stop rereading");
	});
});
