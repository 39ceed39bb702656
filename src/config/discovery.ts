/** Finds config files without running or loading anything. */
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

export const MODULE_NAME = "pi-compaction";

const EXTENSION = String.raw`\.(?:json|ya?ml|[cm]?[jt]s)`;
/** cosmiconfig's search places and a few more, spelled out so that Pi starts without loading it. */
const IN_DIRECTORY = new RegExp(`^(?:\\.${MODULE_NAME}rc(?:${EXTENSION})?|${MODULE_NAME}\\.config${EXTENSION})$`, "i");
const IN_DOT_CONFIG = new RegExp(`^${MODULE_NAME}rc(?:${EXTENSION})?$`, "i");

/** A directory and the config files in it. */
export interface ConfigPlace {
	readonly directory: string;
	readonly files: readonly string[];
}

function isFile(path: string): boolean {
	return existsSync(path) && statSync(path).isFile();
}

function filesNamed(pattern: RegExp, directory: string): string[] {
	try {
		const names = readdirSync(directory).filter((name) => pattern.test(name));
		return names.map((name) => join(directory, name)).filter(isFile);
	} catch {
		// The directory is missing, or not ours to read.
		return [];
	}
}

function hasConfigKey(packageFile: string): boolean {
	let text = "";
	try {
		text = new TextDecoder().decode(readFileSync(packageFile));
		return text.includes(MODULE_NAME) && Object.hasOwn(JSON.parse(text), MODULE_NAME);
	} catch {
		// A broken package.json is our concern only if it seems to hold our key. Loading it will say what is wrong.
		return text.includes(`"${MODULE_NAME}"`);
	}
}

/** One directory has one name, whatever links lead to it. */
function canonical(directory: string): string {
	return existsSync(directory) ? realpathSync.native(directory) : resolve(directory);
}

export function configsIn(path: string): ConfigPlace {
	const directory = canonical(path);
	const packageFile = join(directory, "package.json");
	const files = [...filesNamed(IN_DIRECTORY, directory), ...filesNamed(IN_DOT_CONFIG, join(directory, ".config"))];
	return { directory, files: isFile(packageFile) && hasConfigKey(packageFile) ? [packageFile, ...files] : files };
}

/** `cwd` and its parents up to the root of its repository. Outside a repository, `cwd` alone. */
function projectDirectories(cwd: string): string[] {
	const directories = [cwd];
	for (let directory = cwd; !existsSync(join(directory, ".git")); ) {
		if (dirname(directory) === directory) return [cwd];
		directory = dirname(directory);
		directories.push(directory);
	}
	return directories;
}

/** The nearest directory of the project that has a config; if none has, `cwd` with no files. */
export function projectConfigs(cwd: string): ConfigPlace {
	const start = canonical(cwd);
	for (const directory of projectDirectories(start)) {
		const place = configsIn(directory);
		if (place.files.length > 0) return place;
	}
	return { directory: start, files: [] };
}
