/** Writes docs/screenshot.svg: the real Pi under tmux, on a generated session and a scripted model. */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { cliArguments } from "../test/bed/drivers/launch.ts";
import { Bed } from "../test/bed/standalone.ts";

const [COLUMNS, ROWS] = [92, 36];
const [CELL_WIDTH, CELL_HEIGHT] = [8.4, 18];

const bed = await Bed.open({ smartCompaction: { preset: "instant" } });
const tmux = (...args: string[]): string =>
	execFileSync("tmux", ["-L", `screenshot-${process.pid}`, ...args], { encoding: "utf8", env: bed.env });

async function type(line: string, awaited: string): Promise<void> {
	tmux("send-keys", "-l", line);
	await sleep(300);
	tmux("send-keys", "Enter");
	await until(awaited);
}

async function until(text: string): Promise<void> {
	for (let tries = 0; !tmux("capture-pane", "-p").includes(text); tries++) {
		if (tries === 100) throw new Error(`The terminal never showed "${text}"`);
		await sleep(200);
	}
}

try {
	const pi = [process.execPath, ...cliArguments(bed.launch({ session: bed.generate({ tokens: 95_000 }) }))];
	tmux("new-session", "-d", "-x", `${COLUMNS}`, "-y", `${ROWS}`, "-c", bed.cwd, ...pi);
	await until("(auto)");
	await sleep(2000);
	await type("/compact", "Compacted 9");
	await type("Carry on.", "Done.");
	await type("/smart-compaction context", "next compaction");
	const lines = tmux("capture-pane", "-p").replaceAll(bed.cwd, "~/project").trimEnd().split("\n");
	const rows = lines.map(
		(line, row) =>
			`<text x="12" y="${(row + 1) * CELL_HEIGHT + 6}" xml:space="preserve">${line.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</text>`,
	);
	const size = `width="${Math.ceil(COLUMNS * CELL_WIDTH + 24)}" height="${lines.length * CELL_HEIGHT + 18}"`;
	const open = `<svg xmlns="http://www.w3.org/2000/svg" ${size} fill="#d4d4d4" font-family="monospace" font-size="14">`;
	const title = "<title>Pi's terminal after a compaction, with the chart of its context</title>";
	writeFileSync(
		"docs/screenshot.svg",
		[open, title, `<rect ${size} rx="6" fill="#1e1e1e"/>`, ...rows, "</svg>\n"].join("\n"),
	);
} finally {
	tmux("kill-server");
	await bed.close();
}
