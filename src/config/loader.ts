/** Reads configs, presets and plugins from files and packages. */
import { createJiti } from "jiti";
import type { Preset } from "./preset.ts";

export interface Loader {
	locate(specifier: string, directory: string, advice?: string): string;
	importDefault(path: string): Promise<unknown>;
	readPreset(path: string): Promise<Preset>;
}

export function createLoader(): Loader {
	const jiti = createJiti(import.meta.url, { moduleCache: false });
	return {
		locate: (specifier, directory) => createJiti(`${directory}/config.js`).resolve(specifier),
		importDefault: (path) => jiti.import(path, { default: true }),
		readPreset: (path) => jiti.import(path, { default: true }),
	};
}
