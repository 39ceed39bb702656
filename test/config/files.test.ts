import { join } from "node:path";
import { getDefaultSearchPlaces } from "cosmiconfig";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { load } from "../../src/config/loader.ts";
import { namesOf, pluginOf, scratch } from "./scratch.ts";

const CONFIG = { plugins: { "file-lists": { options: { maxRead: 7 } } } };
const JSON_TEXT = JSON.stringify(CONFIG, null, 2);
const YAML = "# Mine\nplugins:\n\n  file-lists:\n    options: { maxRead: 7 }\n";
const maxRead = (composition) => pluginOf(composition, "file-lists").options.maxRead;

function contentFor(place) {
	if (place === "package.json") return { name: "x", "pi-compaction": CONFIG };
	if (/\.(cjs|js)$/.test(place)) return `module.exports = ${JSON_TEXT}`;
	if (/\.(mjs|ts)$/.test(place)) return `export default ${JSON_TEXT}`;
	return place.endsWith(".json") ? JSON_TEXT : YAML;
}

test("a file that never finishes loading is timed out and named", async () => {
	const { agentDir } = scratch({ "agent/stuck.js": "await new Promise(() => {}); export default {}" });
	vi.useFakeTimers({ toFake: ["setTimeout"] });
	onTestFinished(() => void vi.useRealTimers());
	const loading = load(join(agentDir, "stuck.js"));
	vi.runAllTimers();
	await expect(loading).rejects.toThrow("stuck.js cannot be loaded: its top-level await did not finish within 30 s");
});

describe("formats", () => {
	test.each([...getDefaultSearchPlaces("pi-compaction"), "Pi-Compaction.config.YAML"])("reads %s", async (place) => {
		expect(maxRead(await scratch({ [`agent/${place}`]: contentFor(place) }).compose())).toBe(7);
	});

	test.each([
		[".pi-compactionrc.json", JSON_TEXT],
		[".pi-compactionrc.yaml", YAML],
		["pi-compaction.config.ts", `export default ${JSON_TEXT}`],
		["package.json", JSON.stringify({ "pi-compaction": CONFIG }, null, 2)],
	])("reads %s with a BOM and CRLF", async (name, text) => {
		expect(maxRead(await scratch({ [`agent/${name}`]: `\ufeff${text.replaceAll("\n", "\r\n")}` }).compose())).toBe(7);
	});

	test.each(["", "\n\n", "# nothing yet\n", "plugins:\n  # worktree: false\n"])("%j changes nothing", async (text) => {
		const composition = await scratch({ "agent/.pi-compactionrc.yaml": text }).compose();
		expect(namesOf(composition)).toEqual(namesOf(await scratch().compose()));
	});

	test("a package.json that only mentions our name is no config", async () => {
		const { compose } = scratch({ "project/package.json": { bin: { "pi-compaction": "cli.js" } } });
		expect((await compose()).ignored).toBeUndefined();
	});

	test.each([
		[".pi-compactionrc.json", '{ "plugins": ', /rc\.json cannot be loaded: JSON Error/],
		[".pi-compactionrc.yaml", "plugins: [", /rc\.yaml cannot be loaded: YAML Error/],
		[".pi-compactionrc.yaml", Buffer.from(`\ufeff${YAML}`, "utf16le"), /rc\.yaml cannot be loaded: .*utf-8/i],
		[".pi-compactionrc.yaml", "- worktree", /rc\.yaml: the top level must be object/],
		["pi-compaction.config.ts", "export const config = {};", /config\.ts cannot be loaded: it has no "export default"/],
		["pi-compaction.config.ts", 'throw new Error("boom")', /config\.ts cannot be loaded: boom/],
	])("a broken %s is named with its cause", async (name, text, message) => {
		await expect(scratch({ [`agent/${name}`]: text }).compose()).rejects.toThrow(message);
	});

	test("two configs in one directory are an error, not a silent choice", async () => {
		const { compose } = scratch({ "agent/.pi-compactionrc.json": {}, "agent/.pi-compactionrc.yaml": YAML });
		await expect(compose()).rejects.toThrow(/rc\.json and .*rc\.yaml: a directory can have one config/);
	});
});

describe("code", () => {
	test.each(["ts", "mjs"])("a .%s plugin imports us, typebox and Pi with nothing installed", async (extension) => {
		const { compose } = scratch({
			"agent/.pi-compactionrc.json": { plugins: { mine: { use: `./mine.${extension}` } } },
			[`agent/mine.${extension}`]: `
				import { contentText } from "@earendil-works/pi-ai";
				import { estimateTokens } from "@earendil-works/pi-coding-agent";
				import { definePlugin } from "pi-compaction-pipeline";
				import { Type } from "typebox";
				const kinds = Type.String({ default: typeof contentText + typeof estimateTokens });
				export default definePlugin({ name: "mine", options: Type.Object({ kinds }), apply() {} });`,
		});
		expect(pluginOf(await compose(), "mine").options).toEqual({ kinds: "functionfunction" });
	});

	test("a TypeScript config may use enums and top-level await", async () => {
		const { compose } = scratch({
			"agent/pi-compaction.config.ts": `
				import { defineConfig } from "pi-compaction-pipeline";
				enum Size { Small = 7 }
				const maxRead: number = await Promise.resolve(Size.Small);
				export default defineConfig({ plugins: { "file-lists": { options: { maxRead } } } });`,
		});
		expect(maxRead(await compose())).toBe(7);
	});

	test.each([
		["size.ts", (n) => `export default ${n} as number`],
		["size.mjs", (n) => `export default ${n}`],
		["size.cjs", (n) => `module.exports = { size: ${n} }`],
		["size.json", (n) => `{ "size": ${n} }`],
	])("an edit of an imported %s is seen the next time", async (name, source) => {
		const { compose, write } = scratch({
			"agent/pi-compaction.config.mjs": `import value from "./${name}";
				export default { plugins: { "file-lists": { options: { maxRead: value.size ?? value } } } };`,
			[`agent/${name}`]: source(1),
		});
		expect(maxRead(await compose())).toBe(1);
		write({ [`agent/${name}`]: source(2) });
		expect(maxRead(await compose())).toBe(2);
	});
});

describe("extends", () => {
	test("follows files and packages, each with paths of its own", async () => {
		const { compose, agentDir } = scratch({
			"agent/.pi-compactionrc.json": { extends: "./shared/base.yaml", ...CONFIG },
			"agent/shared/base.yaml": "extends: team\nplugins: { file-lists: { options: { maxRead: 1, maxChanged: 2 } } }",
			"agent/node_modules/team/package.json": { name: "team", exports: "./preset.json" },
			"agent/node_modules/team/preset.json": { extends: "default", plugins: { own: { use: "./own.ts" } } },
			"agent/node_modules/team/own.ts": 'export default { name: "own" as string, apply() {} }',
		});
		const composition = await compose();
		expect(pluginOf(composition, "file-lists").options).toMatchObject({ maxRead: 7, maxChanged: 2 });
		expect(pluginOf(composition, "own").source).toBe(join(agentDir, "node_modules/team/preset.json"));
	});

	test("a cycle is an error that shows the way round", async () => {
		const { compose } = scratch({
			"agent/.pi-compactionrc.json": { extends: "./a.json" },
			"agent/a.json": { extends: "./b.json" },
			"agent/b.json": { extends: "./a.json" },
		});
		await expect(compose()).rejects.toThrow(/b\.json: extends: it forms a cycle: .*a\.json → .*b\.json → .*a\.json/);
	});

	test("a mistyped preset gets the nearest name", async () => {
		const { compose } = scratch({ "agent/.pi-compactionrc.json": { extends: "defualt" } });
		await expect(compose()).rejects.toThrow('Did you mean "default"?');
	});

	test("the agent directory's config finds no package in the project", async () => {
		const { compose } = scratch({
			"agent/.pi-compactionrc.json": { extends: "team" },
			"project/node_modules/team/index.js": "module.exports = {}",
		});
		await expect(compose()).rejects.toThrow('no package "team"');
	});
});
