/** Runs against a real provider with the user's own Pi login, and costs money. See docs/presets/native.md. */
import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
	createAgentSession,
	DefaultResourceLoader,
	getAgentDir,
	SessionManager,
	SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { expect, onTestFinished, test, vi } from "vitest";
import { activate } from "../../src/activate.ts";

const isLive = process.env.PI_COMPACTION_LIVE === "1";
const models = (process.env.PI_COMPACTION_LIVE_MODELS ?? "").split(",").map((name) => name.trim());

/** Logins and models come from the user's agent directory. Settings and the session are the test's own. */
async function start(name: string, onPayload: (payload) => void) {
	const cwd = mkdtempSync(join(tmpdir(), "pi-compaction-live-"));
	onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
	const settingsManager = SettingsManager.inMemory({ compaction: { keepRecentTokens: 1 } });
	const resourceLoader = new DefaultResourceLoader({
		cwd,
		agentDir: cwd,
		settingsManager,
		noSkills: true,
		noContextFiles: true,
		extensionFactories: [
			(pi) => void activate(pi, { agentDir: cwd, overrides: { preset: "native" } }),
			(pi) => void pi.on("before_provider_request", ({ payload }) => onPayload(payload)),
		],
	});
	await resourceLoader.reload();
	const sessionManager = SessionManager.inMemory(cwd);
	const place = { cwd, agentDir: getAgentDir() };
	const { session } = await createAgentSession({
		...place,
		settingsManager,
		resourceLoader,
		sessionManager,
		tools: [],
	});
	onTestFinished(async () => {
		await session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
		session.dispose();
	});
	await session.bindExtensions({});
	const [provider, ...id] = name.split("/");
	const model = session.modelRuntime.getModel(provider, id.join("/"));
	if (!model) throw new Error(`Pi has no model "${name}". Set PI_COMPACTION_LIVE_MODELS to provider/model,…`);
	await session.setModel(model);
	return session;
}

test.runIf(isLive).each(models)("%s remembers through an artifact", { timeout: 600_000 }, async (name) => {
	let input = [];
	const session = await start(name, (payload) => {
		input = payload.input;
	});
	// Not a message of the user's, which would be sent again as text.
	const code = String(randomInt(100_000, 1_000_000));
	await session.sendCustomMessage({ customType: "live", content: `The release code is ${code}.`, display: false });
	await session.prompt("I will ask for the release code later. For now, answer only: OK");
	await session.prompt("Answer only: ready");

	await session.compact();
	const customTypes = () => session.sessionManager.getEntries().map((entry) => entry.customType);
	await vi.waitFor(() => expect(customTypes()).toContain("pi-compaction-responses"), { timeout: 125_000 });
	await session.prompt("What is the release code?");

	expect(input.filter((item) => item.type?.startsWith("compaction"))).toHaveLength(1);
	expect(JSON.stringify(input)).not.toContain(`is ${code}`);
	expect(session.getLastAssistantText()).toContain(code);
});
