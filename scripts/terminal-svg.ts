/** Draws what `tmux capture-pane -e` gives, for a program that uses 24-bit colour. */

const [CELL_WIDTH, CELL_HEIGHT, MARGIN] = [8.43, 18, 12];
const cells = (count: number): string => (count * CELL_WIDTH).toFixed(1);

interface Style {
	colour?: string;
	background?: string;
	bold?: boolean;
}

function restyled(before: Style, sequence: string): Style {
	let style = { ...before };
	for (const [code, ...rgb] of (sequence.match(/[34]8;2;\d+;\d+;\d+|[34]8;5;\d+|\d+/g) ?? ["0"]).map((one) =>
		one.split(";"),
	)) {
		const colour = rgb.length === 4 ? `rgb(${rgb.slice(1)})` : undefined;
		if (code === "0") style = {};
		else if (code === "1" || code === "22") style.bold = code === "1";
		else if (code === "38" || code === "39") style.colour = colour;
		else if (code === "48" || code === "49") style.background = colour;
	}
	return style;
}

function screen(capture: string): string[] {
	const [boxes, texts]: [string[], string[]] = [[], []];
	let style: Style = {};
	for (const [row, line] of capture.split("\n").entries()) {
		const y = row * CELL_HEIGHT;
		let column = 0;
		for (const piece of line.split("\x1b")) {
			const [, sequence, text = ""] = /^(?:\[([\d;:]*)m)?(.*)/.exec(piece) ?? [];
			if (sequence !== undefined) style = restyled(style, sequence);
			const { colour, background, bold } = style;
			if (background && text) {
				boxes.push(
					`<rect x="${cells(column)}" y="${y}" width="${cells(text.length)}" height="${CELL_HEIGHT}" fill="${background}"/>`,
				);
			}
			if (text.trim()) {
				const looks = `${colour ? ` fill="${colour}"` : ""}${bold ? ' font-weight="bold"' : ""}`;
				const shown = text.trimEnd();
				const escaped = shown.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
				texts.push(
					`<text x="${cells(column)}" y="${y + 14}" textLength="${cells(shown.length)}"${looks} xml:space="preserve">${escaped}</text>`,
				);
			}
			column += text.length;
		}
	}
	return [...boxes, ...texts];
}

/** The screens stand side by side. */
export function terminalSvg(captures: string[], columns: number, title: string): string {
	const width = Math.ceil(columns * CELL_WIDTH + 2 * MARGIN);
	const height = (captures[0].split("\n").length - 1) * CELL_HEIGHT + 2 * MARGIN;
	const size = `width="${captures.length * (width + MARGIN) - MARGIN}" height="${height}"`;
	return [
		`<svg xmlns="http://www.w3.org/2000/svg" ${size} fill="#d4d4d4" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">`,
		`<title>${title}</title>`,
		...captures.flatMap((capture, at) => [
			`<rect x="${at * (width + MARGIN)}" width="${width}" height="${height}" rx="6" fill="#1e1e1e"/>`,
			`<g transform="translate(${at * (width + MARGIN) + MARGIN} ${MARGIN})" shape-rendering="crispEdges">`,
			...screen(capture),
			"</g>",
		]),
		"</svg>\n",
	].join("\n");
}
