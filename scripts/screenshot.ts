/** Writes docs/screenshot.svg: the real Pi under tmux, on an invented session and a scripted model. */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { cliArguments } from "../test/bed/drivers/launch.ts";
import { Bed, callTool, generateSession, summaryText } from "../test/bed/standalone.ts";
import { vendorOptions } from "../test/bench/replay/catalogue.ts";
import { terminalSvg } from "./terminal-svg.ts";

const [COLUMNS, ROWS] = [78, 35];
const SUMMARY = summaryText({
	goal: "Stop the billing service from charging twice when a webhook is retried.",
	progress: "Done: `claimEvent` in src/webhooks.ts stores each event id before charging.",
	changes: "src/webhooks.ts claims the event; migrations/014_events.sql adds a unique index.",
	errors: "`refund is idempotent` still fails: refunds bypass `claimEvent`.",
	decisions: "A unique index, not a Redis lock: the lock was lost on failover.",
	resume: "Route `handleRefund` through `claimEvent`, then run `npm test`.",
});
const LOG = "! The provider retries for 72 hours, so event ids are kept for 7 days.";

const bed = await Bed.open({
	...vendorOptions("anthropic", { now: 0 }),
	smartCompaction: { preset: "instant" },
	settings: { theme: "dark", quietStartup: true, compaction: { keepRecentTokens: 60 } },
	emitTool: false,
	files: { "src/refunds.ts": "export async function handleRefund(event: Event) {\n\tawait refund(event);\n}\n" },
	git: true,
});
bed.provider.summary.always({ text: `${SUMMARY}\n\n<log>\n${LOG}\n</log>`, delayMs: 2000 });
bed.provider.agent.queue(
	"One test still fails: refunds bypass `claimEvent`. I will route them through it next.",
	callTool("edit", {
		path: "src/refunds.ts",
		edits: [{ oldText: "\tawait refund(event);", newText: "\tif (await claimEvent(event.id)) await refund(event);" }],
	}),
	"Refunds now claim their event too, so a retry pays out once.",
);

const session = bed
	.session()
	.user("Retried webhooks charge customers twice. Fix it, and do not change the public API.");
// The bulk of the work, which the checkpoint replaces.
for (let step = 0; step < 30; step++) {
	const source = JSON.stringify(generateSession({ tokens: 3000, seed: step }).entries).slice(0, 12_000);
	session.tool("read", { path: "src/webhooks.ts", offset: step * 300 + 1 }, source);
}
session.assistant("Each event is now claimed before the charge.");

const env = { ...bed.env, COLORTERM: "truecolor", LANG: "C.UTF-8" };
const tmux = (...args: string[]): string =>
	execFileSync("tmux", ["-L", `screenshot-${process.pid}`, ...args], { encoding: "utf8", env });

const capture = (): string => tmux("capture-pane", "-p", "-e", "-N").replaceAll(bed.cwd, "~/billing");

async function type(line: string, awaited: string): Promise<void> {
	tmux("send-keys", "-l", line);
	await sleep(500);
	tmux("send-keys", "Enter");
	await until(awaited);
}

async function until(text: string): Promise<void> {
	for (let tries = 0; !tmux("capture-pane", "-p").includes(text); tries++) {
		if (tries === 200) throw new Error(`The terminal never showed "${text}":\n${tmux("capture-pane", "-p")}`);
		await sleep(200);
	}
	await sleep(1000);
}

try {
	const pi = [process.execPath, ...cliArguments(bed.launch({ session }))];
	tmux("new-session", "-d", "-x", `${COLUMNS}`, "-y", `${ROWS}`, "-c", bed.cwd, ...pi);
	await until("(auto)");
	await type("Where are we?", "route them");
	await type("/compact", "→");
	await type("Go on.", "pays out");
	const chat = capture();
	await type("/smart-compaction show", "Esc close");
	const title = "Pi's terminal after a compaction, and the checkpoint";
	writeFileSync("docs/screenshot.svg", terminalSvg([chat, capture()], COLUMNS, title));
} finally {
	tmux("kill-server");
	await bed.close();
}
