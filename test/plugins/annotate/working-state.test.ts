import { expect, test } from "vitest";
import plugin from "../../../plugins/annotate/working-state.ts";
import { compact, conversation } from "../../../src/testing/index.ts";

const start = () => conversation({ cwd: "/project" }).user("Go");
const stateOf = async (chat, model = {}) => (await compact(chat, { plugin, model })).sections["working-state"];

test("lists skills that the cut removes, once each", async () => {
	const chat = start().user('<skill name="pdf" location="/skills/pdf/SKILL.md">\nText\n</skill>');
	chat.tool("read", { path: "/skills/pdf/SKILL.md" }).tool("read", { path: ".pi/skills/sql/SKILL.md" });
	chat.failedTool("read", { path: "/gone/SKILL.md" }, "ENOENT").tool("read", { path: "/fresh/SKILL.md" });
	chat.cut().tool("read", { path: "/fresh/SKILL.md" });
	expect((await stateOf(chat))?.split("\n")).toEqual([
		expect.stringContaining("Reload"),
		"- sql: .pi/skills/sql/SKILL.md",
		"- pdf: /skills/pdf/SKILL.md",
	]);
});

const list = (field: string, closed: string) => [
	{ [field]: "Closed item", status: closed },
	{ [field]: "Open item", status: "in_progress" },
];
const checkBoxes = [
	{ id: 1, text: "Closed item", done: true },
	{ id: 2, text: "Open item", done: false },
];

test.each([
	["todo", { action: "list" }, { todos: checkBoxes }],
	["todo", { action: "update" }, { tasks: list("subject", "deleted") }],
	["TodoWrite", { todos: list("content", "completed") }, undefined],
	["update_plan", { plan: list("step", "completed") }, undefined],
	["manage_todo_list", { todoList: list("title", "completed") }, undefined],
	["todo_write", {}, { phases: [{ name: "One", tasks: list("content", "abandoned") }] }],
])("reads the open items of %s with %j", async (name, args, details) => {
	const state = await stateOf(start().tool(name, args, "ok", { details }));
	expect(state).toContain("Open item");
	expect(state).not.toContain("Closed item");
});

test("merges a partial update, ignores a failed one, and shows no finished list", async () => {
	const todos = ["a", "b"].map((id) => ({ id, content: `Item ${id}`, status: "pending" }));
	const finish = (id: string) => ({ merge: true, todos: [{ id, status: "completed" }] });
	const chat = start().tool("todo_write", { todos }).tool("todo_write", finish("a"));
	expect(await stateOf(chat.failedTool("todo_write", finish("b"), "Invalid"))).toBe(
		"Open todo items:\n- #b (pending) Item b",
	);
	expect(await stateOf(chat.cut().tool("todo_write", finish("b")))).toBeUndefined();
});

test("gives the last result of each check, as it was typed", async () => {
	const chat = start().failedTool("bash", { command: "npm test" }, "1 failed\n\nCommand exited with code 1");
	chat.tool("bash", { command: "cd /project && npm test 2>&1 | tail -5" }, "Tests 12 passed\nDuration 1s");
	chat.tool("edit", { path: "a.ts" }).shell("cargo build", "error[E0425]: no x", { exitCode: 101 });
	chat.shell("make secret", "", { hidden: true });
	expect((await stateOf(chat))?.split("\n").slice(1)).toEqual([
		'- $ cargo build → failed, exit 101 (2025-01-01 00:00). Output ends: "error[E0425]: no x"',
		'- $ cd /project && npm test 2>&1 | tail -5 (2025-01-01 00:00, before later edits). Output ends: "Tests 12 passed\\nDuration 1s"',
	]);
});

test.each([
	"npm test | tail",
	"npm test |& tee log",
	"npm test || true",
	'npm test > log 2>&1; echo "exit=$?"',
	"npm test > log 2>&1 &",
	"npm test\necho done",
	"npm test && echo $(npm run lint)",
	"npm test && ! npm run lint",
	"make SHELL='sh -c \"false; true\"'",
])("%j gets no verdict, whatever the shell returned", async (command) => {
	const passed = await stateOf(start().tool("bash", { command }, "2 examples, 1 failure"));
	const failed = await stateOf(start().failedTool("bash", { command }, "x\n\nCommand exited with code 1"));
	expect(passed).toContain(
		`$ ${command.replace("\n", " ⏎ ")} (2025-01-01 00:00). Output ends: "2 examples, 1 failure"`,
	);
	expect(passed + failed).not.toContain("→");
});

test.each(["npm test", "cd api && npm test -- -t 'a b' > log 2>&1", "CI=1 timeout 9 npm test &> log"])(
	"the exit code of %j is its own",
	async (command) => {
		expect(await stateOf(start().tool("bash", { command, timeout: 9 }))).toContain(`${command} → ok`);
		const failed = start().failedTool("bash", { command }, "Command exited with code 2");
		expect(await stateOf(failed)).toContain(`${command} → failed, exit 2`);
	},
);

test.each([
	["another tool started it", "start_terminal", {}, "Started t1", false],
	["it was sent to the background", "bash", { run_in_background: true }, "Started", false],
	["it timed out", "bash", {}, "Command timed out after 9 seconds", true],
	["it was blocked", "bash", {}, "Blocked by policy", true],
])("a check has no verdict if %s", async (_why, name, args, output, failed) => {
	const state = await stateOf(start().tool(name, { command: "npm test", ...args }, output, { failed }));
	expect(state).toContain(`- $ npm test (2025-01-01 00:00). Output ends: "${output}"`);
});

test("a failure is hedged once a later check has passed", async () => {
	const chat = start().failedTool("bash", { command: "npx vitest run a.test.ts" }, "Command exited with code 1");
	expect(await stateOf(chat)).not.toContain("out of date");
	expect(await stateOf(chat.tool("bash", { command: "npm test" }))).toMatch(/a\.test\.ts → failed.*may be out of date/);
});

test.each([
	"CI=1 pnpm -r test:unit",
	"uv run pytest -q",
	"./gradlew :app:build",
	"go vet ./...",
	"bash scripts/test.sh",
])("%j is a check", async (command) => expect(await stateOf(start().tool("bash", { command }))).toContain(command));

test.each([
	"cat test.sh",
	'git commit -m "x; npm test"',
	"npm install lint",
	"npm ci",
	"test -f a",
	"cat <<E\nmake\nE",
])("%j is not", async (command) => expect(await stateOf(start().tool("bash", { command }))).toBeUndefined());

test("a long list crowds out no other on a small window", async () => {
	const todos = Array.from({ length: 200 }, (_, n) => ({ content: `Item ${n}`, status: "pending" }));
	const chat = start().tool("read", { path: "/s/SKILL.md" }).tool("todowrite", { todos });
	const state = await stateOf(chat.tool("bash", { command: "make" }), { contextWindow: 8000 });
	expect(state).toMatch(/\/s\/SKILL\.md[\s\S]*Item 0[\s\S]*more left out[\s\S]*\$ make/);
	expect(state?.length).toBeLessThanOrEqual(700);
});

test("a command that the user ran may have changed what was tested", async () => {
	const chat = start().tool("bash", { command: "npm test" }, "9 passed").shell("git stash");
	expect(await stateOf(chat)).toContain("before later commands");
});

test("todo items that share an id, or have none, are all listed", async () => {
	const phase = (content: string) => ({ tasks: [{ id: 1, content }] });
	const phased = start().tool("todo_write", { phases: [phase("First"), phase("Second")] });
	expect.soft(await stateOf(phased)).toMatch(/First\n.*Second/);
	const merged = start().tool("todo_write", { todos: [{ content: "First" }, { content: "Second" }] });
	merged.tool("todo_write", { merge: true, todos: [{ id: 1, content: "Third" }] });
	expect.soft(await stateOf(merged)).toMatch(/First\n.*Second\n.*Third/);
});
