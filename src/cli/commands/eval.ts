import { createInterface } from "node:readline";
import type { Bill } from "../../eval/bill.ts";
import { type EvalPlan, type EvalReport, prepareEvaluation } from "../../eval/evaluation.ts";
import { KINDS } from "../../eval/questions.ts";
import { SessionError } from "../../library/errors.ts";
import { formatCost, formatCount } from "../../text/format.ts";
import { defineCommand, JSON_FLAG, tokenCount } from "../command.ts";
import { honourProxy } from "../proxy.ts";
import { print, printJson, showProgress, table, tell } from "../terminal.ts";

type Result = EvalReport["results"][number];

const LEGEND = `Chance is 50%. Answers are right/wrong/unknown/unreadable. The last checkpoint's size is in tokens.
A replay does not exercise the warm cache, background work, recall, the worktree record or a provider's own compaction.`;

function wholeNumber(flag: string, text: string | undefined): number | undefined {
	if (text === undefined) return undefined;
	if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
	throw new SessionError("input", `--${flag} takes a whole number from 1 up, not "${text}".`);
}

function describeBill({ requests, inputTokens, cost }: Bill): string {
	return `${formatCost(cost)} for ${requests} request${requests === 1 ? "" : "s"} with ${formatCount(inputTokens)} tokens in`;
}

function heading({ model, rounds, questions, seed }: EvalPlan): string {
	return `${model} · ${rounds} round${rounds === 1 ? "" : "s"} · ${questions.length} questions · seed ${seed}`;
}

function renderPlan(plan: EvalPlan): string {
	const { contenders, cost, maxCost } = plan.estimate;
	const rows = contenders.map((bill) => [
		bill.name,
		String(bill.requests),
		formatCount(bill.inputTokens),
		formatCost(bill.cost),
	]);
	const caveat =
		cost > 0
			? `It is ${formatCost(maxCost)} if every answer reaches its output limit; retries come on top.`
			: "Pi lists no price for this model, which need not mean that it is free.";
	return [
		heading(plan),
		table([["", "requests", "tokens in", "cost"], ...rows], [1, 2, 3]),
		`Estimated cost: ${describeBill(plan.estimate)}.\n${caveat}\nThe session goes to ${plan.model} as it is, with any secrets in it.`,
	].join("\n\n");
}

function scoreCells(result: Result): string[] {
	if (result.status !== "scored") return [result.status, ...KINDS.map(() => "-"), "-"];
	const { scores } = result;
	const { right, wrong, unknown, unreadable } = scores.all;
	const percents = (["all", ...KINDS] as const).map((kind) => `${Math.round(scores[kind].score * 100)}%`);
	return [...percents, [right, wrong, unknown, unreadable].join("/")];
}

function notesOn(result: Result): string[] {
	const unreadable = result.status === "scored" ? result.scores.all.unreadable : 0;
	const writers = new Set(result.checkpoints.map(({ writtenBy }) => writtenBy));
	return [
		...(result.kind === "preset" && writers.size > 0 ? [`Written by ${[...writers].join(", ")}.`] : []),
		...(result.status === "scored" ? [] : [result.problem]),
		...(unreadable > 0 ? [`${unreadable} of the answers could not be read, and earned nothing.`] : []),
		...result.warnings,
	].map((note) => `${result.name}: ${note}`);
}

function renderReport(report: EvalReport): string {
	const columns = ["", "score", ...KINDS, "answers", "checkpoint", "cost"];
	const rows = report.results.map((result) => {
		const last = result.status === "compaction-failed" ? undefined : result.checkpoints.at(-1);
		return [result.name, ...scoreCells(result), last ? formatCount(last.tokens) : "-", formatCost(result.spent.cost)];
	});
	return [
		heading(report),
		table([columns, ...rows], [...columns.keys()].slice(1)),
		LEGEND,
		report.results.flatMap(notesOn).join("\n"),
	].join("\n\n");
}

async function confirm(signal: AbortSignal): Promise<void> {
	if (!process.stdin.isTTY || !process.stderr.isTTY) {
		throw new SessionError("input", "Nothing was sent: there is no terminal to ask in. Add --yes to go on.");
	}
	process.stderr.write("Go on? [y/N] ");
	for await (const line of createInterface({ input: process.stdin, signal })) {
		if (/^y(?:es)?$/i.test(line.trim())) return;
		break;
	}
	throw new SessionError("input", "Nothing was sent.");
}

export default defineCommand({
	argument: "<session.jsonl>",
	flags: {
		model: { value: "provider/id", help: "Required: the model that summarizes and answers" },
		preset: { value: "names", multiple: true, help: "Repeatable or comma-separated. Default: the one in the settings" },
		rounds: { value: "count", help: "Compactions in a row. Default: 4, or what the session and the window allow" },
		seed: { value: "number", help: "Draws the planted facts and the questions. Default: 1" },
		"keep-recent": { value: "tokens", help: "How much of the newest conversation each compaction keeps" },
		yes: { help: "Spend without asking" },
		"dry-run": { help: "Send nothing; print the estimated cost" },
		json: JSON_FLAG,
	},
	async run(path, flags, signal) {
		const { model, json } = flags;
		if (!model) throw new SessionError("input", "eval needs --model <provider/id>; `pi --list-models` lists them.");
		const presets = (flags.preset ?? []).flatMap((names) => names.split(",")).map((name) => name.trim());
		if (presets.includes("")) throw new SessionError("input", "--preset takes names, such as default,extractive.");
		const { plan, run } = await prepareEvaluation(path, {
			rounds: wholeNumber("rounds", flags.rounds),
			seed: wholeNumber("seed", flags.seed),
			keepRecentTokens: tokenCount("keep-recent", flags["keep-recent"]),
			onProgress: showProgress,
			onWarning: tell,
			...{ model, presets, signal },
		});
		if (flags["dry-run"]) return json ? printJson(plan) : print(`${renderPlan(plan)}\nDry run, nothing was sent.`);
		tell(`${renderPlan(plan)}\n`);
		if (!flags.yes) await confirm(signal);

		honourProxy();
		const report = await run((spent) =>
			tell(`Spent ${describeBill(spent)}; the estimate was ${formatCost(plan.estimate.cost)}.\n`),
		);
		if (json) printJson(report);
		else print(renderReport(report));
		const unscored = report.results.filter(({ status }) => status !== "scored").map(({ name }) => name);
		if (unscored.length > 0) throw new SessionError("failed", `No score for: ${unscored.join(", ")}.`);
	},
});
