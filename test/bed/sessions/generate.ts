import { SessionBuilder } from "./builder.ts";

export interface GenerateOptions {
	/** The context stops growing at this estimated size, give or take a few hundred tokens. */
	tokens: number;
	seed?: number;
	/** Default: true. */
	thinking?: boolean;
}

const AREAS = ["billing", "search", "auth", "orders", "reports", "inbox", "uploads", "catalog"];
const NOUNS = ["parser", "cache", "queue", "client", "schema", "router", "store", "limiter", "index", "worker"];
const VERBS = ["load", "merge", "validate", "flush", "resolve", "retry", "format", "collect"];
const FAULTS = ["drops the last item", "times out under load", "ignores the locale", "counts retries twice"];

/** A linear congruential generator: enough for filler, and the same on every machine. */
function seeded(seed: number) {
	let state = seed;
	const between = (low: number, high: number) => {
		state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
		return low + Math.floor((state / 2 ** 32) * (high - low + 1));
	};
	return { between, pick: <Item>(items: Item[]) => items[between(0, items.length - 1)] };
}

/** Adds finished coding tasks to `session`: a request, searches, reads, edits and test runs, then an answer. */
export function generateSession(options: GenerateOptions, session = new SessionBuilder()): SessionBuilder {
	const { tokens, seed = 1, thinking = true } = options;
	const { between, pick } = seeded(seed);
	const lines = (count: number, line: () => string) => Array.from({ length: count }, line).join("\n");
	const name = () => `${pick(VERBS)}_${pick(NOUNS)}`;
	const codeLine = () =>
		`\tconst ${pick(NOUNS)}${between(1, 99)} = await ${name()}(${pick(NOUNS)}, ${between(0, 500)});`;
	const passLine = () => ` ok  ${pick(AREAS)} > ${name()} (${between(1, 90)} ms)`;

	const steps = {
		read: (path) => ({ name: "read", args: { path }, output: lines(between(20, 220), codeLine) }),
		search: (path) => ({
			name: "bash",
			args: { command: `grep -rn ${name()} src` },
			output: lines(between(2, 30), () => `${path}:${between(1, 400)}:${codeLine()}`),
		}),
		edit: (path) => ({
			name: "edit",
			args: { path, edits: [{ oldText: lines(2, codeLine), newText: lines(between(2, 12), codeLine) }] },
			output: `Successfully replaced 1 block(s) in ${path}.`,
		}),
		write: (path) => ({
			name: "write",
			args: { path: path.replace(".ts", ".test.ts"), content: lines(between(8, 25), codeLine) },
			output: `Successfully wrote to ${path.replace(".ts", ".test.ts")}`,
		}),
		test: (path) => {
			const isError = between(0, 2) === 0;
			const failure = `AssertionError: expected ${between(1, 9)} to be 0\n    at ${path}:${between(1, 400)}`;
			const ending = isError ? `${failure}\n\nCommand exited with code 1` : "All tests passed.";
			return {
				name: "bash",
				args: { command: "npm test" },
				output: `${lines(between(5, 60), passLine)}\n${ending}`,
				isError,
			};
		},
	};
	const mix = [
		steps.read,
		steps.read,
		steps.read,
		steps.search,
		steps.edit,
		steps.edit,
		steps.write,
		steps.test,
		steps.test,
	];

	while (session.tokens < tokens) {
		const area = pick(AREAS);
		const noun = pick(NOUNS);
		const path = `src/${area}/${noun}.ts`;
		session.user(`The ${area} ${noun} ${pick(FAULTS)}. Find out why and fix it, starting with ${path}.`);
		for (let left = between(4, 14); left > 0 && session.tokens < tokens; left--) {
			const target = () => (between(0, 1) ? path : `src/${area}/${pick(NOUNS)}.ts`);
			const calls = Array.from({ length: between(0, 4) === 0 ? 2 : 1 }, () => pick(mix)(target()));
			const thought = `Perhaps ${name()} runs before the ${pick(NOUNS)} is ready. I should check ${name()} next.`;
			session.assistant(between(0, 2) === 0 ? `Checking the ${pick(NOUNS)} next.` : "", {
				thinking: thinking ? thought : undefined,
				toolCalls: calls,
			});
			for (const { output, isError = false } of calls) {
				const room = Math.max(200, (tokens - session.tokens) * 4);
				session.result(output.slice(-room), { isError });
			}
		}
		session.assistant(`I changed ${path}: ${name()} now waits for the ${pick(NOUNS)} before it returns.`);
	}
	return session;
}
