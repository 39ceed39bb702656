import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { presets } from "../../presets/index.ts";
import { compose } from "../../src/config/compose.ts";

/** A directory with `agent/` and `project/`, far from any node_modules. Objects are written as JSON. */
export function scratch(files = {}) {
	const root = realpathSync(mkdtempSync(join(tmpdir(), "compaction-config-")));
	onTestFinished(() => rmSync(root, { recursive: true, force: true }));
	const [agentDir, cwd] = [join(root, "agent"), join(root, "project")];
	const write = (more) => {
		for (const [name, content] of Object.entries(more)) {
			const path = join(root, name);
			mkdirSync(dirname(path), { recursive: true });
			writeFileSync(path, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
		}
	};
	mkdirSync(agentDir);
	mkdirSync(cwd);
	write(files);
	const composeHere = (options = {}) => compose({ presets, preset: undefined, agentDir, cwd, ...options });
	return { root, agentDir, cwd, write, compose: composeHere };
}

export const namesOf = ({ plugins }) => plugins.map(({ name }) => name);
export const pluginOf = ({ plugins }, name) => plugins.find((plugin) => plugin.name === name);
