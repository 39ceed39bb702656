/** What ten times the input costs, along each axis on which a session can grow. */
import { join } from "node:path";
import { SessionBuilder } from "../../bed/standalone.ts";
import { Workspace } from "../../bed/workspace.ts";
import { inNewProcess } from "../processes.ts";
import { atMost, figure, type Report } from "../report.ts";
import { addMessages, compactedHistory } from "../sessions.ts";
import { ownWork } from "./own-work.ts";

/** Between them, these use every plugin that reads the conversation. */
const PRESETS = ["instant", "project-state", "extractive"];
/** Enough to fill the 20,000 tokens that a compaction keeps. */
const RECENT_MESSAGES = 150;

function withLongLine(chars: number): SessionBuilder {
	const line = (part: string) => part.repeat(chars / part.length);
	return new SessionBuilder()
		.user(`Why does this fail? ${line("key=a.b/c1 ")}`)
		.tool("bash", { command: "npm test" }, line("error:f(x);"), { isError: true })
		.assistant("The bundle is minified.");
}

function withFiles(count: number): SessionBuilder {
	const session = new SessionBuilder().user("Rename the module everywhere.");
	for (let index = 0; index < count; index++) {
		const path = `src/area-${index % 100}/file-${index}.ts`;
		session.tool("read", { path }, "old").tool("write", { path, content: "new" }, "Written.");
	}
	return session.assistant("Renamed.");
}

const AXES = [
	{ name: "messages", size: 2000, build: (count: number) => addMessages(new SessionBuilder(), count) },
	{ name: "characters in a line", size: 1_000_000, build: withLongLine },
	{ name: "files", size: 1000, build: withFiles },
	{ name: "compactions", size: 100, build: (count: number) => compactedHistory(count, 20) },
];

export async function benchScaling(): Promise<Report> {
	const scratch = new Workspace();
	const rows = [];
	const ratios = { time: [] as number[], memory: [] as number[] };
	try {
		for (const { name, size, build } of AXES) {
			const files = [size, size * 10].map((count) => scratch.sessionFile(addMessages(build(count), RECENT_MESSAGES)));
			for (const preset of PRESETS) {
				const options = { preset, warm: preset === "project-state" };
				const measure = (file) => inNewProcess(join(import.meta.dirname, "own-work.ts"), ownWork, file, options);
				const [small, large] = [await measure(files[0]), await measure(files[1])];
				ratios.time.push(large.ms / small.ms);
				ratios.memory.push(large.megabytes / small.megabytes);
				rows.push({
					Input: `${figure(size)} → ${figure(size * 10)} ${name}`,
					Preset: preset,
					"Time, ms": `${figure(small.ms)} → ${figure(large.ms)}`,
					"Memory, MB": `${figure(small.megabytes)} → ${figure(large.megabytes)}`,
				});
			}
		}
	} finally {
		scratch.remove();
	}
	const targets = Object.entries(ratios).map(([cost, all]) =>
		atMost(`Ten times the input, worst ${cost}`, Math.max(...all), 12, "×", 1),
	);
	return { tables: [{ rows }], targets };
}
