import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import worktree from "../../../../plugins/annotate/worktree.ts";
import { compact, conversation } from "../../../../src/testing/index.ts";

export const numbered = (label, count) => Array.from({ length: count }, (_, at) => `${label} line ${at}\n`).join("");

/** A real repository with `committed` as its first commit, and a home directory of its own beside it. */
export function repository(committed) {
	const home = realpathSync(mkdtempSync(join(tmpdir(), "worktree-")));
	const root = join(home, "project");
	mkdirSync(root);
	const env = { HOME: join(home, "user"), GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: join(home, "gitconfig") };
	for (const [name, value] of Object.entries({ ...env, GIT_CEILING_DIRECTORIES: home })) vi.stubEnv(name, value);
	writeFileSync(env.GIT_CONFIG_GLOBAL, "[user]\nname = Test\nemail = test@example.com\n[gc]\nauto = 0\n");
	onTestFinished(() => {
		vi.unstubAllEnvs();
		rmSync(home, { recursive: true, force: true });
	});
	const path = (name) => join(root, name);
	const git = (...args) =>
		execFileSync("git", args, { cwd: root, env: { ...env, PATH: process.env.PATH }, encoding: "utf8", stdio: "pipe" });
	const write = (files) => {
		for (const [name, content] of Object.entries(files)) {
			mkdirSync(dirname(path(name)), { recursive: true });
			writeFileSync(path(name), content);
		}
	};
	const commit = (files = {}) => {
		write(files);
		git("add", "--all");
		git("commit", "--quiet", "--message", "Commit");
	};
	git("init", "--quiet", "--initial-branch=main");
	if (committed) commit(committed);
	/** The full diff, unless `chat` is given to build a conversation whose lines may be shown. */
	const record = async ({ cwd = root, chat = undefined, options = {}, ...setup } = {}) => {
		const work = conversation({ cwd }).user("Work.");
		const config = { plugins: { worktree: { options: { fullDiff: !chat, ...options } } } };
		const { sections, summary } = await compact(chat?.(work) ?? work, { plugin: worktree, config, ...setup });
		return { status: sections["git-status"], diff: sections.diff, summary };
	};
	return { home, root, path, git, write, commit, record };
}
