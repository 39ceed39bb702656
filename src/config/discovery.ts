/** Finds config files without running or loading anything. */
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

export const MODULE_NAME = "pi-compaction";
export const SETTINGS_FILE = "smart-compaction.json";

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
function realName(path: string): string {
	return existsSync(path) ? realpathSync.native(path) : resolve(path);
}

export function configsIn(path: string): ConfigPlace {
	const directory = realName(path);
	const packageFile = join(directory, "package.json");
	const files = [...filesNamed(IN_DIRECTORY, directory), ...filesNamed(IN_DOT_CONFIG, join(directory, ".config"))];
	return { directory, files: isFile(packageFile) && hasConfigKey(packageFile) ? [packageFile, ...files] : files };
}

/** The nearest directory with such files, up to the root of the repository. Outside one, or if none has any, `cwd`. */
function nearest(cwd: string, filesIn: (directory: string) => ConfigPlace): ConfigPlace {
	const own = filesIn(realName(cwd));
	const parents: string[] = [];
	for (let directory = own.directory; !existsSync(join(directory, ".git")); directory = dirname(directory)) {
		if (dirname(directory) === directory) return own;
		parents.push(dirname(directory));
	}
	return [own, ...parents.map(filesIn)].find(({ files }) => files.length > 0) ?? own;
}

export function projectConfigs(cwd: string): ConfigPlace {
	return nearest(cwd, configsIn);
}

/** Found apart from the config, so that neither hides the other. */
export function projectSettings(cwd: string, agentDir: string): ConfigPlace {
	return nearest(cwd, (directory) => {
		const file = join(directory, ".pi", SETTINGS_FILE);
		return { directory, files: isFile(file) && realName(dirname(file)) !== realName(agentDir) ? [file] : [] };
	});
}
