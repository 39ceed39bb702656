/** Runs git read-only, in bounded time and memory, and without any program that the repository's config names. */
import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";

/** One slow command still leaves time, within the 30 seconds of a pipeline step, to say so. */
const TIMEOUT_MS = 12_000;
const MAX_OUTPUT_CHARS = 16_000_000;
const GIT_VARIABLES = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CEILING_DIRECTORIES"];
/** What git needs to start and to find the user's config. Others, such as `GIT_DIR`, would point it elsewhere. */
const INHERITED =
	/^(?:PATH|PATHEXT|HOME|HOMEDRIVE|HOMEPATH|USERPROFILE|XDG_CONFIG_HOME|SYSTEMROOT|TMPDIR|TE?MP|LD_LIBRARY_PATH|DEVELOPER_DIR|SUDO_UID)$/i;
/** A partial clone would fetch missing objects, through a command that its config may name. */
const FIXED = { LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "none" };

export interface Repository {
	readonly root: string;
	/** The content filters that the repository's own config defines. They are switched off. */
	readonly filters: readonly string[];
	readonly signal: AbortSignal;
}

export interface Output {
	readonly text: string;
	/** False if git was stopped at the size limit. */
	readonly isComplete: boolean;
}

/** Containers name trusted folders in the environment. Its other settings stay out, as they can name a program. */
function safeDirectories({ env } = process): string[] {
	const settings: string[] = [];
	for (let at = 0; at < Number(env.GIT_CONFIG_COUNT) && env[`GIT_CONFIG_KEY_${at}`]; at++) {
		settings.push(`${env[`GIT_CONFIG_KEY_${at}`]}=${env[`GIT_CONFIG_VALUE_${at}`] ?? ""}`);
	}
	return settings.filter((setting) => /^safe\.directory=/i.test(setting));
}

function environment(): NodeJS.ProcessEnv {
	const names = Object.keys(process.env).filter((name) => INHERITED.test(name) || GIT_VARIABLES.includes(name));
	return { ...Object.fromEntries(names.map((name) => [name, process.env[name]])), ...FIXED };
}

/** Hands git's output to `onText`, which returns false to stop it. */
export async function streamGit(
	{ root, filters, signal }: Repository,
	args: readonly string[],
	onText: (text: string) => boolean,
	input?: string,
): Promise<void> {
	const { simpleGit } = await import("simple-git");
	signal.throwIfAborted();
	const enough = new AbortController();
	const timeout = AbortSignal.timeout(TIMEOUT_MS);
	const abort = AbortSignal.any([signal, enough.signal, timeout]);
	const settings = [
		// A clone can carry a bare repository, config and all, as ordinary files.
		"safe.bareRepository=explicit",
		...safeDirectories(),
		...["core.fsmonitor=", "core.quotePath=false", "core.bigFileThreshold=16m", "diff.suppressBlankEmpty=false"],
		...filters.flatMap((name) => ["clean=", "process=", "required=false"].map((off) => `filter.${name}.${off}`)),
	];
	const git = simpleGit({
		baseDir: root,
		abort,
		config: settings,
		// simple-git guards these keys because they can name a program. Here they are only ever emptied.
		unsafe: { allowUnsafeFsMonitor: true, allowUnsafeFilter: true },
		allowConfig: settings.map((setting) => setting.slice(0, setting.indexOf("="))),
		allowEnvironment: [...GIT_VARIABLES, ...Object.keys(FIXED)],
		// By default it stops reading 50 ms after git exits, whether or not the pipe is drained.
		completion: { onClose: true, onExit: false },
		input: () => input,
		errors: (error, { exitCode }) => error ?? (exitCode === 0 ? undefined : new Error(`git ${args[0]} failed`)),
	})
		.env(environment())
		.outputHandler((_command, stdout, stderr) => {
			// simple-git's own listener would keep all output in memory.
			stdout.removeAllListeners("data");
			stdout.setEncoding("utf8").on("data", (text: string) => {
				if (!abort.aborted && !onText(text)) enough.abort();
			});
			// A filter of the user's may outlive git and hold the pipe open.
			abort.addEventListener("abort", () => (stderr as Readable).destroy(), { once: true });
		});
	try {
		await git.raw([...args]);
	} catch (error) {
		signal.throwIfAborted();
		if (enough.signal.aborted) return;
		throw timeout.aborted ? new Error(`git ${args[0]} took more than ${TIMEOUT_MS / 1000} seconds`) : error;
	}
}

export async function readGit(repository: Repository, args: readonly string[], input?: string): Promise<Output> {
	let text = "";
	const collect = (more: string): boolean => {
		text += more;
		return text.length <= MAX_OUTPUT_CHARS;
	};
	await streamGit(repository, args, collect, input);
	return { text, isComplete: text.length <= MAX_OUTPUT_CHARS };
}

/** `listing` is scope, NUL, key, newline, value, NUL, and so on. */
function ownFilters(listing: string): string[] {
	const fields = listing.split("\0");
	const names = fields.flatMap((field, index) => {
		const isOwn = index % 2 === 1 && !["system", "global"].includes(fields[index - 1] ?? "");
		// The user's own LFS filter would run the extensions that the repository's config names.
		if (isOwn && field.startsWith("lfs.extension.")) return "lfs";
		return (isOwn && /^filter\.([^\n]*)\.(?:clean|process)\n/.exec(field)?.slice(1)) || [];
	});
	if (names.some((name) => /[=\ufffd]/.test(name))) {
		throw new Error("the repository defines a content filter that cannot be switched off");
	}
	return [...new Set(names)];
}

/** Whether git would find anything to examine in this folder or above it. If not, it need not be started. */
function mayBeRepository(folder: string): boolean {
	if (existsSync(join(folder, ".git")) || existsSync(join(folder, "HEAD"))) return true;
	return dirname(folder) !== folder && mayBeRepository(dirname(folder));
}

async function askRoot(here: Repository): Promise<string> {
	if (!mayBeRepository(realpathSync(here.root))) throw new Error("not a git repository");
	return (await readGit(here, ["rev-parse", "--show-toplevel"])).text.replace(/\n$/, "");
}

/** The repository that `cwd` lies in. Throws git's reason if there is none. */
export async function openRepository(cwd: string, signal: AbortSignal): Promise<Repository> {
	if (!existsSync(cwd)) throw new Error("the working directory does not exist");
	const here = { root: cwd, filters: [], signal };
	const configAt = (root: string): Promise<Output> =>
		readGit({ ...here, root }, ["config", "--list", "--show-scope", "-z"]);
	// Starting a process costs more than git's work here, and Pi mostly runs in the root.
	const configHere = existsSync(join(cwd, ".git/HEAD")) ? await configAt(cwd) : undefined;
	const listing = configHere?.text ?? "";
	const isPlain = /\0local\0core\.bare\nfalse\0/.test(listing) && !listing.includes("\0core.worktree\n");
	const root = isPlain ? realpathSync(cwd) : await askRoot(here);
	// Git runs in the root from here on, and `core.worktree` can put that in another repository.
	const config = configHere && root === cwd ? configHere : await configAt(root);
	if (!config.isComplete) throw new Error("git's config is too large to check");
	return { root, filters: ownFilters(config.text), signal };
}
