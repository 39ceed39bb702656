import { existsSync, globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createBed, PI_DIR } from "../bed/index.ts";
import { CHECKOUT, run, serveRepository, snapshot } from "./installs.ts";

const root = mkdtempSync(join(tmpdir(), "pi-compaction-install-"));
const repository = join(root, "repository");
const clone = join(root, "clone");
let server: Awaited<ReturnType<typeof serveRepository>>;
let tarball: string;

beforeAll(async () => {
	await snapshot(repository);
	server = await serveRepository(repository);
	await run(root, ["git", "clone", repository, clone]);
	await run(clone, ["npm", "ci"]);
	await run(clone, ["npm", "pack", "--pack-destination", root]);
	[tarball] = globSync(join(root, "*.tgz"));
});

afterAll(() => {
	server?.close();
	rmSync(root, { recursive: true, force: true });
});

/** A plugin in the user's config proves that config loading and our package's name work in this install. */
const CONFIG = `
import { definePlugin } from "pi-compaction-pipeline";
const apply = (hooks) => hooks.annotate.tap((sections, run) => {
	run.record({ calledFrom: new Error().stack });
	return [...sections, { id: "mine", title: "Mine", body: "From my plugin" }];
});
export default { plugins: { mine: definePlugin({ name: "mine", apply }) } };
`;

async function bedWithWork() {
	const bed = await createBed({
		git: true,
		files: { "a.txt": "old\n" },
		agentFiles: { "pi-compaction.config.ts": CONFIG },
	});
	bed.write("a.txt", "an uncommitted line\n");
	return bed;
}

function expectWholeCheckpoint(summary: string) {
	expect(summary).toContain("=== a.txt (+1 -1");
	expect(summary).toContain("From my plugin");
}

test("the demo compacts the sample in a fresh clone, without a key or an agent directory", async () => {
	const agentDir = join(root, "no-agent");
	const output = await run(clone, ["npm", "run", "demo"], { PI_CODING_AGENT_DIR: agentDir });
	expect(output).toContain("Never change the column order");
	expect(existsSync(agentDir)).toBe(false);
});

test("the README's commands work one after the other in one clone", async () => {
	const bed = await bedWithWork();
	const env = { PI_CODING_AGENT_DIR: bed.agentDir };
	const lines = [...readFileSync(join(clone, "README.md"), "utf8").matchAll(/^```sh\n(.*?)```/gms)].flatMap(
		([, block]) => block.trim().split("\n"),
	);
	// The clone has had a plain `npm ci`, and `npm test` is run beside this.
	const commands = lines.flatMap((line) => line.split(" && ")).filter((one) => !["npm ci", "npm test"].includes(one));
	expect(commands).toContain('pi install "$PWD"');
	for (const command of [...commands, ...commands]) {
		await run(clone, ["bash", "-c", `PATH="$PWD/node_modules/.bin:$PATH"; ${command}`], env);
	}
	const pi = await bed.rpc({ extension: false, session: bed.generate({ tokens: 40_000 }) });
	expect((await pi.compact()).details.pipeline.preset).toBe("default");
});

describe("pi install", () => {
	const localFolder = async () => {
		const folder = join(root, "folder");
		await run(root, ["git", "clone", repository, folder]);
		await run(folder, ["npm", "ci", "--omit=dev"]);
		return folder;
	};

	test.for([
		["a git URL", () => server.url],
		["the tarball", () => `npm:pi-compaction-pipeline@file:${tarball}`],
		["a local folder", localFolder],
	] as const)("from %s, then /compact", async ([, sourceOf]) => {
		const bed = await bedWithWork();
		const source = await sourceOf();
		await run(bed.cwd, ["node", join(PI_DIR, "dist/bundle/cli.js"), "install", source], {
			PI_CODING_AGENT_DIR: bed.agentDir,
		});

		const installed = [bed.agentDir, join(root, "folder")].flatMap((cwd) => globSync("**/node_modules/*", { cwd }));
		expect(installed.some((path) => path.endsWith("tapable"))).toBe(true);
		expect(installed.filter((path) => /[/\\](node|typescript|@earendil-works.+)$/.test(path))).toEqual([]);
		const pi = await bed.rpc({ extension: false, session: bed.generate({ tokens: 40_000 }) });
		const { summary, details } = await pi.compact();
		expect(details.pipeline.preset).toBe("default");
		expectWholeCheckpoint(summary);
		// The stack of the config's plugin shows what called it.
		expect(details.calledFrom).toContain("pi.cjs");
	});
});

test("an edit in a clone is not hidden by its bundle, and without a bundle the source loads", async () => {
	const bed = await bedWithWork();
	const compact = async () => {
		const pi = await bed.rpc({ extension: join(clone, "src/extension.ts"), session: bed.generate({ tokens: 40_000 }) });
		return pi.compact();
	};
	const file = join(clone, "plugins/commit/checkpoint.ts");
	writeFileSync(file, readFileSync(file, "utf8").replace("A model wrote", "A robot wrote"));
	expect((await compact()).summary).toContain("A robot wrote");
	await run(clone, ["npm", "run", "prepare"]);
	expect(await compact()).toMatchObject({
		summary: expect.stringContaining("A robot wrote"),
		details: { calledFrom: expect.stringContaining("pi.cjs") },
	});
	rmSync(join(clone, "dist/pi.cjs"));
	expectWholeCheckpoint((await compact()).summary);
});

const CONSUMER = `
import { definePlugin, type Section } from "pi-compaction-pipeline";
import { type CompactedSession, compactSession } from "pi-compaction-pipeline/library";
import * as testing from "pi-compaction-pipeline/testing";
import schema from "pi-compaction-pipeline/schemas/smart-compaction.schema.json" with { type: "json" };

definePlugin({
	name: "typed",
	apply(hooks) {
		hooks.annotate.tap((sections): readonly Section[] => sections);
		// @ts-expect-error: the types are real, not any
		hooks.noSuchStage.tap(() => {});
	},
});
const result: CompactedSession = await compactSession("session.jsonl", { settings: { preset: "extractive" } });
// @ts-expect-error: the same for the library
result.noSuchField;
console.log(JSON.stringify({ writtenBy: result.writtenBy, kit: Object.keys(testing), title: schema.title }));
`;

describe("npm install", () => {
	test.for([
		["the tarball", () => tarball],
		["a git URL", () => `git+${server.url}`],
	] as const)("from %s, then the CLI and a typed import", async ([, sourceOf]) => {
		const bed = await bedWithWork();
		const app = join(bed.root, "app");
		const compilerOptions = { module: "nodenext", strict: true, skipLibCheck: true };
		bed.write(join(app, "package.json"), { private: true, type: "module" });
		bed.write(join(app, "tsconfig.json"), { compilerOptions, files: ["consumer.ts"] });
		bed.write(join(app, "consumer.ts"), CONSUMER);
		bed.write(join(app, "session.jsonl"), bed.generate({ tokens: 40_000 }).toJsonl(bed.cwd));
		await run(app, ["npm", "install", sourceOf()]);
		expect(existsSync(join(app, "node_modules/node"))).toBe(false);

		const cli = join(app, "node_modules/.bin/pi-compaction");
		expectWholeCheckpoint(await run(app, [cli, "compact", "session.jsonl"], bed.env));
		expect(await run(app, [cli, "--version"], bed.env)).toMatch(/^\d+\.\d+\.\d+/);

		await run(app, ["node", join(CHECKOUT, "node_modules/typescript/bin/tsc")]);
		expect(JSON.parse(await run(app, ["node", "consumer.js"], bed.env))).toEqual({
			writtenBy: "extractive",
			kit: expect.arrayContaining([expect.any(String)]),
			title: "smart-compaction.json",
		});
	});
});
