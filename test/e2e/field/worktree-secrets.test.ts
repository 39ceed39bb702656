// Reported in NousResearch/hermes-agent#12734.
import { expect, test } from "vitest";
import { createBed } from "../../bed/index.ts";

test("keys in the worktree never reach the checkpoint, and none reaches another provider", async () => {
	const [inEnv, inDiff, inOutput] = ["opaque-env-value", `sk-${"Diff7".repeat(8)}`, `ghp_${"Out7".repeat(9)}`];
	const bed = await createBed({
		git: true,
		files: { "client.ts": "export const retries = 1;\n" },
		settings: { compaction: { keepRecentTokens: 100 } },
		smartCompaction: { version: 1, model: "other/helper" },
	});
	bed.write(".env", `UPSTREAM=${inEnv}\n`);
	bed.write("client.ts", `export const retries = 2;\nconnect("${inDiff}");\n`);
	const session = bed.session().user("Fix the client.").tool("bash", { command: "gh auth token" }, inOutput);
	session.tool("read", { path: "client.ts" }, bed.read("client.ts"));
	session.assistant("Logged in.").user("Carry on. ".repeat(100)).assistant("Working.");
	const pi = await bed.sdk({ session });

	await pi.compact();
	await pi.prompt("Go on.");

	const [{ summary }] = await pi.compactions();
	expect(summary).toContain("?? .env");
	expect(summary).toContain('+connect("[masked]");');
	expect(bed.provider.lastRequest("agent").text).toContain("+export const retries = 2;");

	// The second request holds the first checkpoint.
	await pi.prompt("More. ".repeat(200));
	await pi.compact();
	const foreign = bed.provider.requestsOf(({ provider }) => provider === "other");
	expect(foreign.length).toBeGreaterThanOrEqual(2);
	expect(foreign[0].text).toContain("gh auth token");
	expect(JSON.stringify(foreign.map(({ body }) => body))).not.toContain(inOutput);
	const everything = JSON.stringify([await pi.compactions(), bed.provider.requests.map(({ body }) => body)]);
	expect(everything).not.toContain(inEnv);
	expect(everything).not.toContain(inDiff);
});
