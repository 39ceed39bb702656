import { createInterface } from "node:readline";
import type { Bill } from "../../eval/bill.ts";
import { type Estimate, type EvalPlan, type EvalReport, prepareEvaluation } from "../../eval/evaluation.ts";
import type { Tally } from "../../eval/exam.ts";
import { AGES, KINDS } from "../../eval/questions.ts";
import { SessionError } from "../../library/errors.ts";
import { formatCost, formatCount } from "../../text/format.ts";
import { table } from "../../text/table.ts";
import { defineCommand, JSON_FLAG, tokenCount } from "../command.ts";
import { findSession, SESSION_ARGUMENT } from "../find-session.ts";
import { honourProxy } from "../proxy.ts";
import { print, printJson, showProgress, tell } from "../terminal.ts";

type Result = EvalReport["results"][number];

const LEGEND = "A model graded the answers, and only full matches count. The last checkpoint's size is in tokens.";

function wholeNumber(flag: string, text: string | undefined): number | undefined {
	if (text === undefined) return undefined;
	if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
	throw new SessionError("input", `--${flag} takes a whole number from 1 up, not "${text}".`);
}

function describeBill({ requests, inputTokens, cost }: Bill): string {
	return `${formatCost(cost)} for ${requests} request${requests === 1 ? "" : "s"} with ${formatCount(inputTokens)} tokens in`;
}

function heading({ model, contextWindow, seed }: EvalPlan): string {
	return `${model} · a window of ${formatCount(contextWindow)} · seed ${seed}`;
}

function renderPlan(plan: EvalPlan, estimate: Estimate): string {
	const { contenders, cost, maxCost } = estimate;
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
		`Estimated cost: ${describeBill(estimate)}.\n${caveat}\nThe session goes to ${plan.model} as it is, with any secrets in it.`,
	].join("\n\n");
}

function notesOn({ name, kind, checkpoints, answers = [], recall, problem, warnings }: Result): string[] {
	const writers = [...Map.groupBy(checkpoints, ({ writtenBy }) => writtenBy)].map(
		([by, own]) => `${by} (${own.length})`,
	);
	const count = (grade: string, fate: string): string | false => {
		const { length } = answers.filter((answer) => answer.grade === grade);
		return length > 0 && `${length} of the answers ${fate}, and earned nothing.`;
	};
	return [
		kind === "preset" && writers.length > 0 && `Written by ${writers.join(", ")}.`,
		recall && `${recall.callsPerQuestion.toFixed(2)} calls a question, ${recall.tokensPerLookup} tokens a lookup.`,
		problem,
		count("missing", "could not be read"),
		count("ungraded", "got no grade"),
		...warnings,
	].flatMap((note) => (note ? `${name}: ${note}` : []));
}

function fraction(tally: Tally | undefined): string {
	return tally ? `${tally.right}/${tally.asked}` : "-";
}

function byAge({ questions, results }: EvalReport): string {
	const ages = AGES.filter((age) => questions.some((question) => question.age === age));
	const rows = results.map(({ name, scoresByAge }) => [name, ...ages.map((age) => fraction(scoresByAge?.[age]))]);
	return ages.length > 0
		? table([["By the age of the fact", ...ages.map((age) => `${age} third`)], ...rows], [1, 2, 3])
		: "";
}

function renderReport(report: EvalReport): string {
	const asked = new Set(report.questions.map(({ kind }) => kind));
	const kinds = [...new Set([...Object.keys(KINDS), ...asked])].filter((kind) => asked.has(kind));
	const columns = ["", "score", "right", ...kinds, "compactions", "checkpoint", "tokens in", "cost"];
	const rows = report.results.map(({ name, status, scores, checkpoints, spent }) => [
		name,
		scores?.all ? `${Math.round(scores.all.score * 100)}%` : status,
		...["all", ...kinds].map((kind) => fraction(scores?.[kind])),
		String(checkpoints.length),
		checkpoints.length > 0 ? formatCount(checkpoints.at(-1)?.tokens ?? 0) : "-",
		formatCount(spent.inputTokens),
		formatCost(spent.cost),
	]);
	return [
		heading(report),
		table([columns, ...rows], [...columns.keys()].slice(1)),
		byAge(report),
		LEGEND,
		report.results.flatMap(notesOn).join("\n"),
	]
		.filter(Boolean)
		.join("\n\n");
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
	argument: `${SESSION_ARGUMENT}...`,
	flags: {
		model: {
			value: "provider/id",
			help: "The model that summarizes, asks, answers and grades. Required without --relay",
		},
		preset: { value: "names", multiple: true, help: "Repeatable or comma-separated. Default: the one in the settings" },
		"context-window": { value: "tokens", help: "The window of the replayed session, such as 150k" },
		rounds: { value: "count", help: "Otherwise, picks a window for about so many compactions. Default: 4" },
		questions: { value: "file", help: "Your own questions, as JSON lines. Default: the model writes 48" },
		recall: { help: "Add a row that may look things up, for each preset that has the recall tool" },
		relay: { value: "folder", help: "Call no provider: write each request to a file, and wait for its answer there" },
		seed: { value: "number", help: "Varies the questions, and the order in which answers are graded. Default: 1" },
		"keep-recent": { value: "tokens", help: "How much of the newest conversation each compaction keeps" },
		yes: { help: "Spend without asking" },
		"dry-run": { help: "Send nothing; print the estimated cost" },
		json: JSON_FLAG,
	},
	async run(argument, flags, signal, further) {
		const paths = await Promise.all([argument, ...further].map(findSession));
		const { model, relay, recall, json } = flags;
		const presets = (flags.preset ?? []).flatMap((names) => names.split(",")).map((name) => name.trim());
		if (presets.includes("")) throw new SessionError("input", "--preset takes names, such as default,extractive.");
		const evaluation = await prepareEvaluation(paths, {
			rounds: wholeNumber("rounds", flags.rounds),
			seed: wholeNumber("seed", flags.seed),
			keepRecentTokens: tokenCount("keep-recent", flags["keep-recent"]),
			contextWindow: tokenCount("context-window", flags["context-window"]),
			questionsFile: flags.questions,
			onProgress: relay === undefined ? showProgress : undefined,
			onWarning: tell,
			onWaiting: (request) => tell(`Waiting for the answer to ${request}`),
			...{ model, relay, recall, presets, signal },
		});
		const { plan } = evaluation;
		let estimate: Estimate | undefined;
		if (relay === undefined || flags["dry-run"]) {
			showProgress("Estimating the cost");
			estimate = await evaluation.estimate();
			const shown = renderPlan(plan, estimate);
			if (flags["dry-run"])
				return json ? printJson({ ...plan, estimate }) : print(`${shown}\nDry run, nothing was sent.`);
			tell(`${shown}\n`);
			if (!flags.yes) await confirm(signal);
			honourProxy();
		} else {
			tell("Write the reply to each <name>.request.md into <name>.answer.md, beside it.");
		}

		const report = await evaluation.run(
			(spent) => estimate && tell(`Spent ${describeBill(spent)}; the estimate was ${formatCost(estimate.cost)}.\n`),
		);
		if (json) printJson({ ...report, estimate });
		else print(renderReport(report));
		if (recall && !report.results.some(({ kind }) => kind === "recall")) tell("No preset here has the recall tool.");
		const unscored = report.results.filter(({ status }) => status !== "scored").map(({ name }) => name);
		if (unscored.length > 0) throw new SessionError("failed", `No score for: ${unscored.join(", ")}.`);
	},
});
