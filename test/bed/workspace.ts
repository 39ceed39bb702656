import { execFileSync } from "node:child_process";
import {
	existsSync,
	mkdirSync,
	mkdtempSync,
	readFileSync,
	realpathSync,
	renameSync,
	rmSync,
	writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve, sep } from "node:path";
import { digest } from "./provider/wire.ts";
import type { SessionBuilder } from "./sessions/builder.ts";

/** Strings and bytes are written as they are, anything else as JSON. */
export type FileContent = string | Uint8Array | object;

/** Scratch directories for one test, and an environment that sees nothing else. */
export class Workspace {
	readonly root = realpathSync(mkdtempSync(join(tmpdir(), "pi-bed-")));
	readonly home = join(this.root, "home");
	readonly agentDir = join(this.root, "agent");
	readonly cwd = join(this.root, "project");
	readonly env: Record<string, string> = {
		PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
		// jiti and Node keep their compile caches here; sharing them keeps Pi's start-up short.
		TMPDIR: tmpdir(),
		HOME: this.home,
		LANG: "C.UTF-8",
		NO_COLOR: "1",
		PI_OFFLINE: "1",
		PI_CODING_AGENT_DIR: this.agentDir,
		GIT_CONFIG_NOSYSTEM: "1",
		GIT_CEILING_DIRECTORIES: this.root,
	};
	#sessions = 0;

	constructor() {
		mkdirSync(this.cwd);
		this.write(join(this.home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
	}

	/** A relative path is in the project. Returns the absolute path. */
	write(path: string, content: FileContent): string {
		const file = resolve(this.cwd, path);
		const isRaw = typeof content === "string" || content instanceof Uint8Array;
		mkdirSync(dirname(file), { recursive: true });
		writeFileSync(file, isRaw ? content : JSON.stringify(content, null, 2));
		return file;
	}

	read(path: string): string {
		return readFileSync(resolve(this.cwd, path), "utf8");
	}

	agentPath(name: string): string {
		return join(this.agentDir, name);
	}

	git(...args: string[]): string {
		return execFileSync("git", args, { cwd: this.cwd, env: this.env, encoding: "utf8", stdio: "pipe" });
	}

	/** Ids of the `emit` calls that were executed, in order. */
	emitted(): string[] {
		const log = this.agentPath("emit.log");
		return existsSync(log) ? this.read(log).trimEnd().split("\n") : [];
	}

	/** A file for Pi to open. A session from outside the workspace is copied and moved to this project. */
	sessionFile(source?: SessionBuilder | string): string {
		if (typeof source === "string" && resolve(source).startsWith(this.root + sep)) return source;
		const file = this.agentPath(`sessions/project/session-${++this.#sessions}.jsonl`);
		mkdirSync(dirname(file), { recursive: true });
		if (source === undefined) return file;
		const text = typeof source === "string" ? readFileSync(source, "utf8") : source.toJsonl();
		const headerEnd = text.indexOf("\n");
		const header = { ...JSON.parse(text.slice(0, headerEnd)), cwd: this.cwd };
		return this.write(file, JSON.stringify(header) + text.slice(headerEnd));
	}

	remove(): void {
		rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
	}
}

/** Stores an extension's source under a name made from its content, so that jiti compiles it once for all tests. */
export function extensionFile(source: string, label: string): string {
	const file = join(tmpdir(), "pi-bed-extensions", `${label}-${digest(source)}.ts`);
	if (!existsSync(file)) {
		const partial = `${file}.${crypto.randomUUID()}`;
		mkdirSync(dirname(file), { recursive: true });
		writeFileSync(partial, source);
		renameSync(partial, file);
	}
	return file;
}
