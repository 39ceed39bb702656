import { definePlugin, type Item, plainText } from "../../src/index.ts";

function collapseRepeatedLines(text: string): string {
	const lines = text.split("\n");
	const kept: string[] = [];
	for (let index = 0; index < lines.length; ) {
		const line = lines[index] ?? "";
		const start = index;
		while (lines[index] === line) index++;
		kept.push(index - start > 1 && line.trim() ? `${line} [×${index - start}]` : line);
	}
	return kept.length === lines.length ? text : kept.join("\n");
}

/** A progress bar redraws its line with carriage returns; only its last state was left on the screen. */
function lastRedraws(text: string): string {
	if (!text.includes("\r")) return text;
	return text
		.split("\n")
		.map((line) => line.split("\r").findLast((state) => state.trim()) ?? "")
		.join("\n");
}

function quieten(item: Item): Item {
	const isOutput = item.kind === "result" || item.kind === "shell";
	const text = plainText(isOutput ? lastRedraws(item.text) : item.text);
	return { ...item, text: item.kind === "call" ? text : collapseRepeatedLines(text) };
}

/** Removes terminal control sequences and runs of one repeated line, before anything is cut. */
export default definePlugin({
	name: "terminal-noise",
	skippable: true,
	apply(hooks) {
		hooks.excerpt.tap((items) => items.map(quieten));
	},
});
