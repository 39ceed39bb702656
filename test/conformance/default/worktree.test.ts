import { describe, expect, test } from "vitest";
import { numbered, repository } from "../../plugins/annotate/worktree/repository.ts";

const DEFAULT = { plugin: undefined, preset: "default" };

describe("What a checkpoint contains: the worktree", () => {
	test("uncommitted files, with their staged and unstaged changes and previews of untracked ones", async () => {
		const repo = repository({ "staged.ts": "a\n", "unstaged.ts": "b\n", ".gitignore": "ignored.txt\n" });
		repo.write({ "staged.ts": "one\n", "unstaged.ts": "two\n", "dir/new.ts": "three\n", "ignored.txt": "four\n" });
		repo.git("add", "staged.ts");
		const { summary } = await repo.record(DEFAULT);
		for (const line of ["M  staged.ts", " M unstaged.ts", "?? dir/new.ts", "-a\n+one", "-b\n+two", "+three"]) {
			expect(summary).toContain(`\n${line}\n`);
		}
		expect(summary).not.toContain("ignored.txt");
	});

	test("lockfiles, minified bundles and build output are listed apart and kept out of the diff", async () => {
		const generated = ["package-lock.json", "web/Cargo.lock", "app.min.js", "dist/a.js", "packages/a/build/b.js"];
		const repo = repository({ "package-lock.json": "{}\n" });
		repo.write({ ...Object.fromEntries(generated.map((name) => [name, "machine\n"])), "src/build/plan.ts": "hand\n" });
		const { status, diff } = await repo.record(DEFAULT);
		const [before, apart] = status.split("Generated, not in the diff (5):");
		for (const name of generated) expect([before.includes(name), apart.includes(name)]).toEqual([false, true]);
		expect(diff).toContain("+hand");
		expect(diff).not.toContain("machine");
	});

	test("16,000 characters are shared evenly by diffs and previews, and a short diff is whole", async () => {
		const repo = repository({ "a.ts": "", "b.ts": "", "short.ts": "" });
		repo.write({ "a.ts": numbered("a", 9000), "b.ts": numbered("b", 900), "c.ts": numbered("c", 5000) });
		repo.write({ "short.ts": numbered("short", 20) });
		const { diff } = await repo.record(DEFAULT);
		expect(diff.length).toBeLessThanOrEqual(16_000);
		expect(diff.length).toBeGreaterThan(15_700);
		expect(diff).toContain("+short line 19");
		const cut = diff.split("\n=== ").filter((file) => file.includes("rest left out"));
		expect(cut.map(({ length }) => Math.round(length / 500))).toEqual([10, 10, 10]);
	});

	test("on a small window the record shrinks, and counts what it left out", async () => {
		const repo = repository();
		repo.write(Object.fromEntries(Array.from({ length: 99 }, (_, at) => [`file-${at}.ts`, numbered("x", 99)])));
		const { status, diff } = await repo.record({ ...DEFAULT, model: { contextWindow: 8000 } });
		expect(status.length).toBeLessThanOrEqual(480);
		expect(status.match(/\?\? /g).length + Number(/\((\d+) more/.exec(status)[1])).toBe(99);
		expect(diff.length).toBeLessThanOrEqual(2000);
		expect(diff).toContain("(94 more left out for lack of room)");
	});

	test("a clean tree says so", async () => {
		const { status, diff } = await repository({ "a.ts": "a\n" }).record(DEFAULT);
		expect(status).toMatch(/^Branch main at \w{12}\. The worktree is clean\.$/);
		expect(diff).toBeUndefined();
	});

	test("a marker stands in when worktree state is unavailable", async () => {
		const repo = repository();
		const { summary } = await repo.record({ ...DEFAULT, cwd: repo.home });
		expect(summary).toContain("Worktree state unavailable: not a git repository");
	});
});
