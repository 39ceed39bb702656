/** The size of the context, turn by turn, as SVG. */
import { PI_ALONE } from "../contenders.ts";
import { figure } from "../report.ts";
import type { Figures } from "./replay.ts";

const WIDTH = 760;
const HEIGHT = 380;
const PLOT = { left: 60, right: 740, top: 84, bottom: 330 };
/** The other presets would lie on top of these. Pi's line is wide because `default` follows it for a long way. */
const LINES = [
	{ name: PI_ALONE, colour: "#b4b4b4", width: 6 },
	{ name: "default", colour: "#0072b2", width: 2 },
	{ name: "instant", colour: "#d55e00", width: 2 },
];

function label(x: number, y: number, text: string, attributes = ""): string {
	const escaped = text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
	return `<text x="${x}" y="${y}" ${attributes}>${escaped}</text>`;
}

/** Round values from zero up to `most`, four to ten of them. */
function ticks(most: number): number[] {
	const magnitude = 10 ** Math.floor(Math.log10(most));
	const step = magnitude / (most < 2 * magnitude ? 5 : most < 4 * magnitude ? 2 : 1);
	return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => index * step);
}

export function contextChart(caption: string, results: Record<string, Figures>): string {
	const { turns, sessionBill } = results[PI_ALONE];
	const mostTokens = turns.reduce((most, { tokens }) => Math.max(most, tokens), 0);
	const x = (turn: number) => Math.round(PLOT.left + ((PLOT.right - PLOT.left) * turn) / turns.length);
	const y = (tokens: number) => Math.round(PLOT.bottom - ((PLOT.bottom - PLOT.top) * tokens) / mostTokens);
	const grid = ticks(mostTokens).flatMap((tokens) => [
		`<path d="M${PLOT.left} ${y(tokens)}H${PLOT.right}" stroke="#e4e4e4"/>`,
		label(PLOT.left - 8, y(tokens) + 4, tokens ? `${figure(tokens / 1000)}k` : "0", 'text-anchor="end"'),
	]);
	const lines = LINES.flatMap(({ name, colour, width }, index) => {
		const points = new Set(results[name].turns.map(({ tokens }, turn) => `${x(turn)},${y(tokens)}`));
		const stroke = `fill="none" stroke="${colour}" stroke-width="${width}" stroke-linejoin="round"`;
		const left = PLOT.left + index * 200;
		return [
			`<polyline points="${[...points].join(" ")}" ${stroke}/>`,
			`<path d="M${left} 64h24" ${stroke}/>`,
			label(left + 32, 68, `${name}, bill ${figure(results[name].sessionBill / sessionBill, 2)}×`),
		];
	});
	return [
		`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13" fill="#333">`,
		"<title>Tokens in each request of the agent</title>",
		`<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
		label(PLOT.left, 24, "Tokens in each request of the agent", 'font-size="16" font-weight="bold"'),
		label(PLOT.left, 43, caption),
		...grid,
		...ticks(turns.length).map((turn) => label(x(turn), PLOT.bottom + 20, figure(turn), 'text-anchor="middle"')),
		label((PLOT.left + PLOT.right) / 2, HEIGHT - 10, "Turn", 'text-anchor="middle"'),
		...lines,
		"</svg>\n",
	].join("\n");
}
