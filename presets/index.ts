import { OPTIONAL, type PresetRegistry } from "../src/pipeline/preset.ts";

/** The built-in presets. Pi loads only the plugins of the one in use. */
export const presets: PresetRegistry = {
	default: () => import("./default.ts"),
	extractive: () => import("./extractive.ts"),
	instant: () => import("./instant.ts"),
	native: () => import("./native.ts"),
	"project-state": () => import("./project-state.ts"),
	[OPTIONAL]: () => import("./optional.ts"),
};
