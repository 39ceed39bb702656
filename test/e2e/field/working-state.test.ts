import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { callTool, createBed } from "../../bed/index.ts";

const PI_ENTRY = import.meta.resolve("@earendil-works/pi-coding-agent");
const TODO_EXAMPLE = fileURLToPath(new URL("../examples/extensions/todo.ts", PI_ENTRY));
const instant = { smartCompaction: { preset: "instant" }, settings: { compaction: { keepRecentTokens: 200 } } };
const LONG_ANSWER = "Done. ".repeat(200);

// anthropics/claude-code#13919
test("a loaded skill outlives the cap on listed files", async () => {
	const paths = Array.from({ length: 60 }, (_, n) => `src/file-${n}.ts`);
	const skill = (name: string) => `---\nname: ${name}\ndescription: How to ${name}\n---\nThe steps to ${name}.`;
	const bed = await createBed({
		...instant,
		files: { ...Object.fromEntries(paths.map((path) => [path, "export {};"])), "tools/lint/SKILL.md": skill("lint") },
		agentFiles: { "skills/release/SKILL.md": skill("release") },
	});
	const reads = { toolCalls: paths.map((path) => ({ name: "read", args: { path } })) };
	bed.provider.agent.queue(callTool("read", { path: "tools/lint/SKILL.md" }), reads, LONG_ANSWER);
	const pi = await bed.sdk();
	await pi.prompt("/skill:release version 2");
	expect(bed.provider.lastRequest("agent").text).toContain("The steps to release.");
	await pi.compact();
	await pi.prompt("Next?");

	const { text } = bed.provider.lastRequest("agent");
	expect(text).toContain(
		`rely on it:\n- lint: tools/lint/SKILL.md\n- release: ${bed.agentPath("skills/release/SKILL.md")}`,
	);
	expect(text).toContain("/skill:release version 2");
	expect(text).not.toMatch(/The steps to|- src\/file-0\.ts/);
});

// juicesharp/rpiv-mono#222
test("open todo items are listed, and a finished list is not", async () => {
	const bed = await createBed({ ...instant, before: [TODO_EXAMPLE] });
	const todo = (action: string, args: object[]) => ({
		toolCalls: args.map((rest) => ({ name: "todo", args: { action, ...rest } })),
	});
	const toggle = (...ids: number[]) =>
		todo(
			"toggle",
			ids.map((id) => ({ id })),
		);
	const items = [1, 2, 3, 4, 5, 6, 7].map((n) => ({ text: `Step ${n}` }));
	bed.provider.agent.queue(todo("add", items), toggle(1, 2, 3, 5, 6), LONG_ANSWER, toggle(4, 7), LONG_ANSWER);
	const pi = await bed.sdk();
	await pi.prompt("Plan it.");
	await pi.compact();
	await pi.prompt("Finish it.");
	await pi.compact();

	const [first, second] = await pi.compactions();
	expect(first?.summary).toContain("Open todo items:\n- #4 Step 4\n- #7 Step 7\n\n");
	expect(second?.summary).not.toContain("todo");
});
