/** `/smart-compaction show`. */
import { type ExtensionCommandContext, getMarkdownTheme } from "@earendil-works/pi-coding-agent";
import { Markdown, matchesKey, truncateToWidth } from "@earendil-works/pi-tui";
import { Meter, textTokens } from "../../session/meter.ts";
import { formatCount } from "../../text/format.ts";
import { plainText } from "../../text/plain-text.ts";
import { latestCheckpoint } from "./revise.ts";

/** The title, the line of keys and a rule under each. */
const FRAME_ROWS = 4;

/** Outside the terminal, it returns the text. */
export async function show(ctx: ExtensionCommandContext): Promise<string | undefined> {
	const { summary } = latestCheckpoint(ctx).entry;
	if (ctx.mode !== "tui") return summary;
	const text = plainText(summary).replace(/^<\/?recorded.*\n?/gm, "");
	const tokens = textTokens(summary, Meter.of(ctx.sessionManager.getBranch()));
	const markdown = new Markdown(text, 1, 0, getMarkdownTheme());
	return ctx.ui.custom<undefined>(
		(tui, theme, _keys, done) => {
			let top = 0;
			const height = (): number => Math.max(1, tui.terminal.rows - FRAME_ROWS);
			return {
				invalidate: () => markdown.invalidate(),
				render(width) {
					const lines = markdown.render(width);
					top = Math.max(0, Math.min(top, lines.length - height()));
					const shown = Array.from({ length: height() }, (_, row) => lines[top + row] ?? "");
					const title = theme.bold(` Checkpoint · ${formatCount(tokens)} tokens`);
					const keys = ` ${top + 1}-${Math.min(top + height(), lines.length)} of ${lines.length} · ↑↓ Space b scroll · Esc close`;
					const rule = theme.fg("border", "─".repeat(width));
					return [title, rule, ...shown, rule, theme.fg("dim", keys)].map((line) => truncateToWidth(line, width));
				},
				handleInput(data) {
					const is = (...keys: Parameters<typeof matchesKey>[1][]): boolean =>
						keys.some((key) => matchesKey(data, key));
					if (is("escape", "q", "enter", "ctrl+c")) return done(undefined);
					if (is("down", "j")) top++;
					else if (is("up", "k")) top--;
					else if (is("pageDown", "space")) top += height();
					else if (is("pageUp", "b")) top -= height();
					else if (is("home", "g")) top = 0;
					else if (is("end", "shift+g")) top = Number.MAX_SAFE_INTEGER;
					tui.requestRender();
				},
			};
		},
		{ overlay: true, overlayOptions: { width: "100%", anchor: "top-left" } },
	);
}
