import { join } from "node:path";
import { Type } from "typebox";
import { describe, expect, test } from "vitest";
import { presets as builtIn } from "../../presets/index.ts";
import { describePipeline, renderDescription } from "../../src/config/describe.ts";
import { resolveConfigs } from "../../src/config/resolve.ts";
import { byName } from "../../src/index.ts";
import { Pipeline } from "../../src/pipeline/pipeline.ts";
import { namesOf, pluginOf, scratch } from "./scratch.ts";

const options = Type.Object({
	size: Type.Integer({ default: 1 }),
	style: Type.Optional(Type.Object({ colour: Type.Optional(Type.String()) })),
});
const plugin = (name) => ({ name, options, apply() {} });
const presets = {
	default: async () => ({ default: { plugins: byName(plugin("one"), plugin("two"), plugin("three")) } }),
	lean: async () => ({ default: { extends: "default", onFailure: "pi", plugins: { two: false } } }),
	other: async () => ({ default: { plugins: byName(plugin("one"), plugin("four")) } }),
};
const resolve = (configs, preset?) =>
	resolveConfigs({
		presets,
		preset,
		configs: configs.map((preset, index) => ({ source: `file${index}`, directory: "/", preset })),
	});

describe("changes by name", () => {
	const [x, y] = [plugin("x"), plugin("y")];

	test.each([
		["add", { x }, "one two three x"],
		["remove", { two: false }, "one three"],
		["add before", { x: { use: x, before: "two" } }, "one x two three"],
		["move", { one: { after: "three" } }, "two three one"],
		["two after one", { x: { use: x, after: "one" }, y: { use: y, after: "one" } }, "one x y two three"],
		["beside a later entry", { x: { use: x, before: "y" }, y: { use: y, before: "one" } }, "x y one two three"],
		["borrow a built-in", { four: { use: "builtin:four" } }, "one two three four"],
	])("%s", async (_name, plugins, order) => {
		expect(namesOf(await resolve([{ plugins }])).join(" ")).toBe(order);
	});

	test("options merge key by key, and a replacement keeps the place but not the options", async () => {
		const first = { plugins: { one: { options: { size: 5, style: {} } }, two: { options: { size: 5 } } } };
		const composition = await resolve([first, { plugins: { one: { options: { size: 6 } }, two: x } }]);
		expect(composition.plugins[0]).toMatchObject({
			options: { size: 6, style: {} },
			optionSources: { size: "file1", style: "file0" },
		});
		expect(composition.plugins[1]).toMatchObject({ name: "two", plugin: x, options: { size: 1 }, source: "file1" });
	});

	test("options whose schema has an $id can be checked more than once", async () => {
		const mine = { ...plugin("mine"), options: { ...options, $id: "mine" } };
		const configs = [{ mine: { use: mine, options: { size: 2 } } }, { mine: { options: { size: 3 } } }];
		expect(pluginOf(await resolve(configs.map((plugins) => ({ plugins }))), "mine").options.size).toBe(3);
	});

	test("all mistakes come together, with file, key and the nearest name", async () => {
		const needy = { name: "needy", options: Type.Object({ token: Type.String() }), apply() {} };
		const error = await resolve([
			{ plugin: {}, plugins: { twoo: false, one: { options: { sise: 1, size: "big", style: { color: "red" } } } } },
			{ plugins: { two: { option: {} }, three: { before: "on" }, x: true, y: { use: {} }, needy } },
		]).catch((error) => error);
		expect(error.message.split("\n- ").slice(1)).toEqual([
			'file0: plugin is not a known key. Did you mean "plugins"?',
			'file0: plugins.twoo: there is no plugin "twoo". Did you mean "two"?',
			'file0: plugins.one.options.sise is not a known key. Did you mean "size"?',
			'file0: plugins.one.options.size must be integer, not "big".',
			'file0: plugins.one.options.style.color is not a known key. Did you mean "colour"?',
			'file1: plugins.two.option is not a known key. Did you mean "options"?',
			expect.stringContaining("file1: plugins.x must be false, or an object"),
			expect.stringContaining("file1: plugins.y.use: it is not a plugin"),
			'file1: plugins.three.before: there is no plugin "on". Did you mean "one"?',
			"file1: plugins.needy.options.token is missing.",
		]);
	});

	test("an order that goes round is an error", async () => {
		await expect(resolve([{ plugins: { one: { after: "two" }, two: { after: "one" } } }])).rejects.toThrow("cycle");
	});

	test("a pattern that is no regular expression is named with its cause", async () => {
		const config = { plugins: { identifiers: { options: { patterns: ["OK-\\d+", "BAD-(\\d+"] } } } };
		await expect(scratch({ "agent/.pi-compactionrc.json": config }).compose()).rejects.toThrow(
			/rc\.json: plugins\.identifiers\.options\.patterns\.1: Invalid regular expression.*Unterminated group/,
		);
	});
});

describe("the choice of preset", () => {
	test("the later config's extends wins, with its failure policy", async () => {
		const composition = await resolve([{ extends: "other" }, { extends: "lean" }]);
		expect(composition).toMatchObject({ preset: "lean", presetSource: "file1", onFailure: "pi" });
		expect(namesOf(composition)).toEqual(["one", "three"]);
	});

	test("the setting wins over extends, and changes to plugins that its preset lacks are set aside", async () => {
		const plugins = { one: { options: { size: 9 } }, two: { options: { size: 9 } }, three: false };
		const config = { extends: "default", plugins: { ...plugins, x: { use: plugin("x"), before: "two" } } };
		const composition = await resolve([config], "other");
		expect(namesOf(composition)).toEqual(["one", "four", "x"]);
		expect(pluginOf(composition, "one").options.size).toBe(9);
		expect(composition.skipped).toHaveLength(4);
	});

	test("extends: false starts from nothing", async () => {
		expect(namesOf(await resolve([{ extends: false, plugins: { x: plugin("x") } }]))).toEqual(["x"]);
	});

	test("extends: false is reported while the setting overrules it", async () => {
		const { skipped } = await resolve([{ extends: false }], "other");
		expect(skipped).toEqual(['file0: extends false has no effect while the preset "other" is chosen.']);
	});

	test.each(Object.keys(builtIn))("the built-in %s resolves with nothing left over", async (preset) => {
		const composition = await resolveConfigs({ presets: builtIn, preset, configs: [] });
		expect(composition.skipped).toEqual([]);
		expect(new Pipeline(composition).taps.steps.length).toBeGreaterThan(0);
	});
});

test("the description says where each plugin, option and setting came from", async () => {
	const { compose, agentDir } = scratch({
		"agent/smart-compaction.json": { thresholdPercent: 80, model: "a/b" },
		"agent/.pi-compactionrc.yaml": "plugins: { file-lists: { options: { maxRead: 7 } }, mine: { use: ./mine.ts } }",
		"agent/mine.ts": 'export default { name: "mine", apply: (hooks) => hooks.annotate.before("early", () => {}) }',
		"project/.pi-compactionrc.json": {},
	});
	const [settingsPath, configPath] = ["smart-compaction.json", ".pi-compactionrc.yaml"].map((n) => join(agentDir, n));
	const sources = [
		{ name: settingsPath, values: { thresholdPercent: 80 } },
		{ name: "flag", values: { model: "c/d" } },
	];
	const text = renderDescription(describePipeline(new Pipeline(await compose()), sources));
	expect(text).toMatch(/annotate +.*mine:early \(before\), .*file-lists/);
	expect(text).toContain(`file-lists (preset default)\n    maxRead = 7 (${configPath})\n    maxChanged = 60 (default)`);
	expect(text).toContain(`mine from ./mine.ts (${configPath})`);
	expect(text).toContain(`thresholdPercent = 80 (${settingsPath})`);
	expect(text).toContain('model = "c/d" (flag)');
	expect(text).toContain("enabled = true (default)");
	expect(text).toMatch(/Not applied\n.*project.*is ignored/);
});
