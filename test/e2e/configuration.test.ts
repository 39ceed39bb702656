import { expect, test } from "vitest";
import { createBed } from "../bed/index.ts";
import { installExample } from "../config/examples.ts";

const RELOAD = `export default (pi) => pi.registerCommand("reload-now", { handler: (_args, ctx) => ctx.reload() });`;

test("a plugin from its own package, named in a config, puts its section in the next checkpoint", async () => {
	const bed = await createBed({
		settings: { compaction: { keepRecentTokens: 500 } },
		agentFiles: { ".pi-compactionrc.yaml": "plugins:\n  failed-commands: { use: pi-compaction-failed-commands }\n" },
	});
	installExample("failed-commands", bed.agentDir);
	const session = bed.session().user("Fix the build");
	session.assistant("Building.", { toolCalls: [{ name: "bash", args: { command: "make all" } }] });
	session.result("No rule", { isError: true }).user("Go on. ".repeat(500)).assistant("Done.");
	const pi = await bed.rpc({ session });

	await pi.compact();
	await pi.prompt("What failed?");

	expect(bed.provider.lastRequest("agent").text).toContain("## Failed commands\n```\nmake all\n```");
});

test("a reload picks up an edit of a file that the config imports", async () => {
	const bed = await createBed({
		before: [RELOAD],
		agentFiles: {
			"words.mjs": 'export const body = "first words";',
			"pi-compaction.config.ts": `
				import { defineConfig, definePlugin } from "pi-compaction-pipeline";
				import { Type } from "typebox";
				import { body } from "./words.mjs";
				const words = definePlugin({
					name: "words",
					options: Type.Object({ title: Type.String({ default: "Words" }) }),
					apply: (hooks, { title }) => hooks.annotate.tap((sections) => [...sections, { id: "words", title, body }]),
				});
				export default defineConfig({ plugins: { words } });`,
		},
	});
	const pi = await bed.rpc({ session: bed.generate({ tokens: 40_000 }) });
	bed.write(bed.agentPath("words.mjs"), 'export const body = "second words";');

	await pi.command("/reload-now");

	expect((await pi.compact()).summary).toContain("## Words\nsecond words");
});

test("a broken config is reported at the start and cancels compaction until it is fixed", async () => {
	const bed = await createBed({ agentFiles: { ".pi-compactionrc.yaml": "plugins: { file-list: false }" } });
	const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }), ui: true });
	await pi.waitForNotification(/rc\.yaml: plugins\.file-list: .*Did you mean "file-lists"/);
	await expect(pi.compact()).rejects.toThrow();
	expect(bed.provider.requests).toEqual([]);

	bed.write(bed.agentPath(".pi-compactionrc.yaml"), "plugins: { file-lists: false }");

	expect((await pi.compact()).summary).not.toContain('id="files"');
});

test("a plugin can be a source of background jobs", async () => {
	const bed = await createBed({
		agentFiles: {
			".pi-compactionrc.yaml": "plugins: { servers: { use: ./servers.js } }",
			"servers.js": `export default { name: "servers", apply: (hooks) => hooks.connect.tap((pi) => {
				pi.events.on("pi-compaction:background-jobs", ({ report }) =>
					report("servers", [{ kind: "terminal", id: "web", command: "vite --port 5173" }]));
			}) };`,
		},
	});
	const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }) });
	expect((await pi.compact()).summary).toContain("vite --port 5173");
});

test("an async connect step that fails is named, and Pi goes on", async () => {
	const bed = await createBed({
		agentFiles: {
			"pi-compaction.config.mjs": `const apply = (hooks) => hooks.connect.tap(async () => { throw new Error("offline"); });
				export default { plugins: { mine: { name: "mine", apply } } };`,
		},
	});
	const { stderr, exitCode } = await bed.print(["Hello"]);
	expect(stderr).toContain('Plugin "mine" failed in connect: offline');
	expect(exitCode).toBe(0);
});

test.each([
	["its main file", { main: "plugin.js" }, "@team/owners"],
	["its exports", { exports: { "./owners": "./plugin.js" } }, "@team/owners/owners"],
])("a package that Pi has installed is found by %s", async (_how, entry, use) => {
	const bed = await createBed({
		settings: { packages: ["./elsewhere"] },
		agentFiles: {
			"elsewhere/package.json": JSON.stringify({
				name: "@team/owners",
				type: "module",
				pi: { extensions: [] },
				...entry,
			}),
			"elsewhere/plugin.js": `export default { name: "owners", apply: (hooks) => hooks.section({ id: "owners", title: "Owners" }, () => "The billing team") };`,
			".pi-compactionrc.yaml": `plugins: { owners: { use: "${use}" } }`,
		},
	});
	const pi = await bed.rpc({ session: bed.generate({ tokens: 40_000 }) });
	expect((await pi.compact()).summary).toContain("The billing team");
	expect(pi.stderr).toBe("");
});
