import { globSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");
/** These start a pipeline, so they hand it the built-in presets. */
const COMPOSITION_ROOT = /^src\/(activate\.ts|testing\/|cli\/|library)/;

const imports = globSync("{src,plugins,presets}/**/*.ts", { cwd: ROOT }).flatMap((path) => {
	const from = path.replaceAll("\\", "/");
	return ts
		.preProcessFile(readFileSync(join(ROOT, from), "utf8"))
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

test("plugins use the core only through its public API", () => {
	expect(between("plugins/", /^(src|presets)\//).filter(({ to }) => to !== "src/index.ts")).toEqual([]);
});

test("no plugin imports another", () => {
	const allowed = ({ from, to }) => to.startsWith("plugins/shared/") || pluginOf(from) === pluginOf(to);
	expect(between("plugins/", /^plugins\//).filter((edge) => !allowed(edge))).toEqual([]);
});
