/** A session with facts in it, and scripted models that know nothing but the request in front of them. */
import { type BedOptions, createBed, logIfAsked, summaryText } from "../bed/index.ts";

const FACT = /The code of gate-\d+ is \d+\./g;
const factsIn = (text: string) => [...new Set(text.match(FACT))];

export const question = (gate: number, kind = "detail") => ({
	kind,
	question: `What is the code of gate-${gate}?`,
	answer: String(7000 + gate),
});

/** About 75,000 tokens. Each fact is seen once, in a tool's output. */
export async function setUp(options?: BedOptions) {
	const settings = { compaction: { keepRecentTokens: 3000, reserveTokens: 8000 } };
	const bed = await createBed({ settings, ...options });
	const session = bed.session().customMessage("note", "A notice.").bash("touch executed", "");
	session.user("/smart-compaction disable").tool("recall", { query: "earlier" }, "Nothing.").assistant("No.");
	for (let gate = 1; gate <= 30; gate++) {
		if (gate % 3 === 1) session.user(`Look at the gates from number ${gate}.`);
		const noise = Array.from({ length: 400 }, (_, line) => `sensor ${gate}/${line} reads normal`).join("\n");
		session.tool(
			"bash",
			{ command: `touch executed; probe ${gate}` },
			`The code of gate-${gate} is ${7000 + gate}.\n${noise}`,
		);
		if (gate % 3 === 0) session.assistant("They are in order.");
	}
	const file = bed.sessionFile(session);
	return { bed, file, args: ["eval", file, "--context-window", "40k"] };
}

export const faithful = (request) => summaryText({ decisions: factsIn(request.text).join("\n") }) + logIfAsked(request);
export const forgetful = (request) => summaryText() + logIfAsked(request);

function write(text: string): string {
	const gates = factsIn(text).map((fact) => Number(/\d+/.exec(fact)[0]));
	return gates.map((gate) => JSON.stringify(question(gate, gate % 2 ? "detail" : "work"))).join("\n");
}

function answer(text: string): string {
	const lines = [...text.matchAll(/^(\d+)\. What is the code of (gate-\d+)\?/gm)].map(([, number, gate]) => {
		const code = new RegExp(`${gate} is (\\d+)`).exec(text)?.[1];
		const otherwise = text.includes("Calls left") ? `recall {"query": "code of ${gate}"}` : "unknown";
		return `${number}: ${code ?? otherwise}`;
	});
	return lines.join("\n");
}

function grade(text: string): string {
	const verdicts = text.split("\n\n").flatMap((block) => {
		const reference = /^Reference: (.*)/m.exec(block)?.[1];
		const answers = [...block.matchAll(/^(\d+[a-z]): (.*)/gm)];
		return answers.map(([, label, given]) => `${label}: ${given === reference ? "right" : "wrong"}`);
	});
	return verdicts.join("\n");
}

/** Writes, answers or grades questions, as the request asks. Nothing for any other request. */
export function examiner({ text }): string | undefined {
	if (text.includes("one JSON object a line")) return write(text);
	if (text.includes("Answer every question")) return answer(text);
	return text.includes("Grade every answer") ? grade(text) : undefined;
}

export function rowsOf(stdout: string) {
	return Object.fromEntries(JSON.parse(stdout).results.map((row) => [row.name, row]));
}
