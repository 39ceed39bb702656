import prune from "../plugins/requests/prune.ts";
import compactTool from "../plugins/triggers/compact-tool.ts";
import { byName, definePreset } from "../src/index.ts";

/** The built-in plugins that no preset lists. A config adds one with `builtin:<name>`. */
export default definePreset({ plugins: byName(prune, compactTool) });
