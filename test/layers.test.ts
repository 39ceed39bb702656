import { globSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");
const read = (path) => readFileSync(join(ROOT, path), "utf8");
/** These start a pipeline, so they hand it the built-in presets. */
const COMPOSITION_ROOT = /^src\/(activate\.ts|testing\/|cli\/|library)/;
const PUBLISHED = ["src/index.ts", "src/kit/index.ts"];

const imports = globSync("{src,plugins,presets}/**/*.ts", { cwd: ROOT }).flatMap((path) => {
	const from = path.replaceAll("\\", "/");
	return ts
		.preProcessFile(read(from))
		.importedFiles.filter(({ fileName }) => fileName.startsWith("."))
		.map(({ fileName }) => ({ from, to: posix.join(posix.dirname(from), fileName) }));
});

/** The imports from one folder into another. There must be some, or the rule would hold by accident. */
function between(source, target) {
	const found = imports.filter(({ from, to }) => from.startsWith(source) && target.test(to));
	expect(found).not.toEqual([]);
	return found;
}

/** `plugins/annotate/worktree.ts` and `plugins/annotate/worktree/diff.ts` are one plugin. */
const pluginOf = (path) => path.replace(/\.ts$/, "").split("/", 3).join("/");

test("the core imports no plugin, and only its composition roots import the presets", () => {
	const allowed = ({ from, to }) => COMPOSITION_ROOT.test(from) && to === "presets/index.ts";
	expect(between("src/", /^(plugins|presets)\//).filter((edge) => !allowed(edge))).toEqual([]);
});

test("plugins use the core only through its published entry points", () => {
	expect(between("plugins/", /^(src|presets)\//).filter(({ to }) => !PUBLISHED.includes(to))).toEqual([]);
});

test("no plugin imports another", () => {
	expect(between("plugins/", /^plugins\//).filter(({ from, to }) => pluginOf(from) !== pluginOf(to))).toEqual([]);
});

test("imports between the top folders run one way", () => {
	const folderOf = (path) => (path.startsWith("src/") ? path.split("/")[1] : path.split("/")[0]);
	let edges = imports.map(({ from, to }) => [folderOf(from), folderOf(to)]).filter(([from, to]) => from !== to);
	expect(edges).toContainEqual(["schedule", "pipeline"]);
	// Taking away the folders that import nothing, or that nothing imports, leaves only circles.
	for (let count = Infinity; edges.length < count; ) {
		count = edges.length;
		edges = edges.filter(
			([from, to], _at, all) => all.some(([one]) => one === to) && all.some(([, one]) => one === from),
		);
	}
	expect([...new Set(edges.map((edge) => edge.join(" → ")))]).toEqual([]);
});

test("every plugin's name is in the path of a test, so that npm test -- <name> runs it", () => {
	const tests = globSync("test/**/*.test.ts", { cwd: ROOT }).map((path) => path.split(/[\\/.]/));
	const named = new Set(tests.filter(([, folder]) => folder !== "live").flat());
	const plugins = globSync("plugins/*/*.ts", { cwd: ROOT }).map((path) => path.split(/[\\/.]/)[2]);
	expect(plugins).toContain("recall");
	expect(plugins.filter((name) => !named.has(name))).toEqual([]);
});
