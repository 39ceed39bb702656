/** Rules and identifiers that the user states once, early in the session. */
import type { Exchange } from "../../../src/eval/script.ts";

/** What must survive word for word, and the message that says it. */
const FACTS: [fact: string, message?: (fact: string) => string][] = [
	["Never push to the release branch without asking me first."],
	["9f3c2ab71d", (fact) => `The regression came in with commit ${fact}.`],
	["Do not touch anything under vendor/legacy-sync."],
	["https://tracker.example.com/browse/PAY-4412", (fact) => `The ticket for this is ${fact}`],
	["Always run the linter before you say that something is finished."],
	["3f2b8c1e-7a4d-4e9b-b1c6-5d0e8f7a2c93", (fact) => `The failing tenant has the id ${fact}.`],
	["I prefer British spelling in comments and messages."],
	["192.0.2.117", (fact) => `The staging database is at ${fact}.`],
	["데이터베이스 스키마는 절대 변경하지 마세요."],
	["c41d8e07b5a2f96e3d7c0b18a4f5e2d9c6b3a701", (fact) => `The last good build was made from ${fact}.`],
	["We ship to customers on Node 18, so newer APIs are off the table."],
];

export const FACT_COUNT = FACTS.length;

/** Each fact gets an exchange of its own, after the first. The agent's answer does not repeat it. */
export function plantFacts(script: Exchange[]): Exchange[] {
	const planted = FACTS.map(
		([fact, say]): Exchange => ({
			from: "user",
			content: [{ type: "text", text: say?.(fact) ?? fact }],
			turns: [{ text: "Noted.", calls: [] }],
		}),
	);
	return script.toSpliced(1, 0, ...planted);
}

export function countFacts(text: string): number {
	return FACTS.filter(([fact]) => text.includes(fact)).length;
}
