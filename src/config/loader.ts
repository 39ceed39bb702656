/** Reads configs, presets and plugins from files and packages. It is imported only when there is one to read. */
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { basename, extname, isAbsolute, join, sep } from "node:path";
import * as piAi from "@earendil-works/pi-ai";
import * as piCodingAgent from "@earendil-works/pi-coding-agent";
// Not `cosmiconfig()`: creating an explorer runs `.config/config.js` of the working directory, trusted or not.
import { defaultLoaders } from "cosmiconfig";
import { createJiti } from "jiti";
import * as typebox from "typebox";
import * as publicApi from "../index.ts";
import * as kit from "../kit/index.ts";
import { messageOf } from "../text/format.ts";
import { MODULE_NAME } from "./discovery.ts";

/** The running copies, so that a config or plugin needs none of them installed beside it. */
const SUPPLIED_MODULES = {
	"pi-compaction-pipeline": publicApi,
	"pi-compaction-pipeline/kit": kit,
	"@earendil-works/pi-ai": piAi,
	"@earendil-works/pi-coding-agent": piCodingAgent,
	typebox,
};
const DATA_LOADERS: Readonly<Record<string, (path: string, text: string) => unknown>> = {
	".json": defaultLoaders[".json"],
	".yaml": defaultLoaders[".yaml"],
	".yml": defaultLoaders[".yml"],
	"": defaultLoaders.noExt,
};
/** Pi's start-up waits for the configs. */
const LOAD_TIMEOUT_MS = 30_000;
const commonJsCache = createRequire(import.meta.url).cache;

function resolveFrom(directory: string, target: string): string | undefined {
	const found = createJiti(join(directory, "config.js")).esmResolve(target, { try: true });
	return found?.startsWith("file:") ? realpathSync(new URL(found)) : undefined;
}

/** `pi install` keeps packages where Node does not look, and a git or local one under any name. */
function amongPisPackages(specifier: string): string | undefined {
	const agentDir = piCodingAgent.getAgentDir();
	// With the agent directory as the project, no package of an untrusted one is among them.
	const settingsManager = piCodingAgent.SettingsManager.create(agentDir, agentDir);
	const manager = new piCodingAgent.DefaultPackageManager({ cwd: agentDir, agentDir, settingsManager });
	for (const { installedPath: root = "" } of manager.listConfiguredPackages()) {
		if (!root || !existsSync(join(root, "package.json"))) continue;
		const {
			name,
			exports,
			main = "index",
		} = JSON.parse(new TextDecoder().decode(readFileSync(join(root, "package.json"))));
		if (!`${specifier}/`.startsWith(`${name}/`)) continue;
		return resolveFrom(root, exports ? specifier : `./${specifier.slice(name.length + 1) || main}`);
	}
	return undefined;
}

/** The file that a path or package name stands for, as seen from `directory`. `advice` ends the error. */
export function locate(specifier: string, directory: string, advice = ""): string {
	const target = specifier.replace(/^~(?=[/\\])/, () => homedir());
	const found = resolveFrom(directory, target) ?? amongPisPackages(target);
	if (found) return found;
	if (target.startsWith(".") || isAbsolute(target)) {
		throw new Error(`there is no file "${specifier}", as seen from ${directory}.`);
	}
	const wayOut = 'Install it there or with `pi install`, or start a file\'s path with "./".';
	throw new Error(
		`no package "${specifier}" with an entry point is installed in ${directory}. ${wayOut} ${advice}`.trim(),
	);
}

function inTime(loading: Promise<unknown>): Promise<unknown> {
	const { promise: timedOut, reject } = Promise.withResolvers<never>();
	const cause = new Error(`its top-level await did not finish within ${LOAD_TIMEOUT_MS / 1000} s.`);
	const timer = setTimeout(reject, LOAD_TIMEOUT_MS, cause);
	return Promise.race([loading, timedOut]).finally(() => clearTimeout(timer));
}

async function evaluate(path: string): Promise<unknown> {
	const jiti = createJiti(import.meta.url, { moduleCache: false, virtualModules: SUPPLIED_MODULES });
	const cachedBefore = new Set(Object.keys(commonJsCache));
	try {
		// `jiti.import` would hand ES modules to Node, which never reads a file twice and knows no supplied modules.
		return jiti(path);
	} catch (error) {
		if (!(error instanceof SyntaxError && error.message.includes("await"))) throw error;
		const options = { filename: path, async: true, forceTranspile: true };
		return await inTime(jiti.evalModule(readFileSync(path, "utf8"), options) as Promise<unknown>);
	} finally {
		// CommonJS and JSON files do go through Node.
		for (const file of Object.keys(commonJsCache)) {
			if (!cachedBefore.has(file) && !file.includes(`${sep}node_modules${sep}`)) delete commonJsCache[file];
		}
	}
}

async function readModule(path: string): Promise<unknown> {
	const exported = (await evaluate(path)) as { default?: unknown } | undefined;
	// Unlike the module itself, jiti's view of it claims a default export whether or not there is one.
	if (exported && Object.hasOwn(exported, "__esModule") && !Object.hasOwn(exported, "default")) {
		throw new Error('it has no "export default".');
	}
	return exported?.default ?? exported;
}

async function readFile(path: string): Promise<unknown> {
	const parse = DATA_LOADERS[extname(path).toLowerCase()];
	if (!parse) return readModule(path);
	const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
	if (text.split("\n").every((line) => /^(#|$)/.test(line.trim()))) return {};
	const value = parse(basename(path), text) as Record<string, unknown> | null;
	return (basename(path) === "package.json" ? value?.[MODULE_NAME] : value) ?? {};
}

/** The data or the default export, read afresh and not checked yet. What it throws names the file. */
export function load(path: string): Promise<unknown> {
	return readFile(path).catch((cause: unknown) => {
		throw new Error(`${path} cannot be loaded: ${messageOf(cause).split("\nRequire stack")[0]}`, { cause });
	});
}
