import { type Repository, streamGit } from "./git.ts";

const MOST_COMMITS = 100;
/** Some hundreds of files, which is more than a checkpoint lists. */
const MOST_CHARS = 30_000;

/** The files of the latest commits, as far as those were made after `time`. */
export async function committedSince(repository: Repository, time: number): Promise<string[]> {
	// `--since` would often print nothing, and simple-git waits 50 ms for a silent git.
	const log = ["log", `--max-count=${MOST_COMMITS}`, "--no-show-signature", "--format=%x00%ct", "--name-only", "-z"];
	let text = "";
	const isOlder = (commit: string): boolean => (Number.parseInt(commit, 10) + 1) * 1000 < time;
	const commitsIn = (): string[] => `\0${text}`.split("\0\0").slice(1);
	await streamGit(repository, [...log, "--no-renames"], (more) => {
		text = (text + more).slice(0, MOST_CHARS);
		return text.length < MOST_CHARS && !commitsIn().some((commit) => commit.includes("\0") && isOlder(commit));
	});
	return commitsIn()
		.filter((commit) => !isOlder(commit))
		.flatMap((commit) => commit.replace(/^\d*\0?\n?/, "").split("\0"))
		.filter(Boolean);
}
