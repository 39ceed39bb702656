/** Which facts a checkpoint must keep, and in what order they give way when there are too many. */

import { carriedOf } from "../../pipeline/carried.ts";
import type { Stretch } from "../../pipeline/data.ts";
import { type StateSlot, storedDetails } from "../../pipeline/record.ts";
import type { Run, TextKind } from "../../pipeline/run.ts";
import { correctionsOf, lineageOf } from "../../session/checkpoints.ts";
import { itemsOf } from "../../session/items.ts";
import { historyOf, type SpanMessage } from "../../session/messages.ts";
import { addedLines } from "../corrections.ts";
import { isExtractive, sourceOf } from "../extract/sources.ts";
import { MASK, maskSecrets } from "../secrets/secrets.ts";
import { userSideItems } from "../user-words/authors.ts";
import { passagesOf } from "../user-words/typed-text.ts";
import { removedFacts } from "./removed-facts.ts";

/** Most important first. */
const ORIGINS = ["typed", "checkpoint", "pasted"] as const;
const BUDGET_SHARE = 0.03;
const BUDGET_CEILING = 40_000;
/** What a fact costs beside its own characters when it is listed. */
const LINE_CHARS = 3;

/** What Pi expands `/skill:name` to. Neither the user nor the summarizer wrote it. */
const SKILL = /^<skill name="[\s\S]*?(?:<\/skill>|$(?![\s\S]))/gm;

type Origin = (typeof ORIGINS)[number];

/** The facts within the budget, newest first in each origin. It is also the stored state, in version 1. @inline */
interface ProtectedFacts extends Readonly<Record<Origin, readonly string[]>> {
	readonly leftOut: number;
	/** The cut up to which the user's messages have been searched. */
	readonly upTo?: string;
}

/** For `run.shared`: the slot in which earlier checkpoints carried their facts. The plugin that stores it provides it. */
export function carriedFacts(_run: Run): StateSlot | undefined {
	return undefined;
}

/** The facts in a text, but for those that are or hold a credential. */
async function factsIn(text: string, run: Run, kind?: TextKind): Promise<readonly string[]> {
	const facts = await run.facts(text, kind);
	const masked = facts.length > 0 ? await maskSecrets(text) : text;
	return masked === text ? facts : (await run.facts(masked, kind)).filter((fact) => !fact.includes(MASK.slice(0, -1)));
}

function factBudget(run: Run): number {
	return run.room(BUDGET_SHARE, BUDGET_CEILING);
}

async function factsOfUser(messages: readonly SpanMessage[], run: Run): Promise<Record<"typed" | "pasted", string[]>> {
	const passages = userSideItems(messages, run).flatMap(({ kind, text: whole }) => {
		const text = whole.replace(SKILL, "");
		return kind === "user" ? passagesOf(text) : { text, pasted: true };
	});
	const find = async (pasted: boolean): Promise<string[]> => {
		const texts = passages.filter((passage) => passage.pasted === pasted).map(({ text }) => text);
		return texts.length > 0 ? [...(await factsIn(texts.reverse().join("\n"), run))] : [];
	};
	return { typed: await find(false), pasted: await find(true) };
}

function withinBudget(found: ProtectedFacts, budget: number): ProtectedFacts {
	const kept: Record<Origin, string[]> = { typed: [], checkpoint: [], pasted: [] };
	const seen = new Set<string>();
	let room = budget;
	let { leftOut } = found;
	for (const origin of ORIGINS) {
		for (const fact of found[origin]) {
			if (seen.has(fact)) continue;
			seen.add(fact);
			if (fact.length + LINE_CHARS > room) {
				leftOut++;
				continue;
			}
			room -= fact.length + LINE_CHARS;
			kept[origin].push(fact);
		}
	}
	return { ...kept, leftOut };
}

async function gather(run: Run): Promise<ProtectedFacts> {
	const slot = run.shared(carriedFacts);
	const carried = slot?.v === 1 ? (slot.data as ProtectedFacts) : { typed: [], checkpoint: [], pasted: [], leftOut: 0 };
	const latest = lineageOf(run.session.branch).at(-1);
	// Pi, another preset or another version may have compacted messages whose facts the slot does not hold.
	const hasSearched = storedDetails(latest)?.pipeline?.trace.some(({ hook }) => hook === "protect");
	const readsHistory = latest && !(hasSearched && carried.upTo === latest.firstKeptEntryId);
	const messages = readsHistory ? historyOf(run.session, run.span.firstKeptEntryId) : run.span.messages;
	const { typed, pasted } = await factsOfUser(messages, run);
	// An extractive text quotes tool output, and the facts of what came before it are carried already.
	const isExtract = isExtractive(sourceOf(latest)) || (latest && carriedOf(latest).holds);
	const inPrevious = run.span.previous && !isExtract ? await factsIn(run.span.previous, run) : [];
	const work = itemsOf(run.span.messages).filter(({ kind }) => kind !== "user" && kind !== "thinking");
	const newestFirst = work.reverse().map(({ text }) => text);
	const inWork = await run.facts(newestFirst.join("\n"), "work");
	// Earlier releases carried signed URLs too.
	const older = readsHistory ? await maskSecrets(ORIGINS.flatMap((origin) => carried[origin]).join("\n")) : undefined;
	const earlier = (origin: Origin): readonly string[] =>
		carried[origin].filter((fact) => older?.includes(fact) ?? true);
	const corrected = correctionsOf(run.session.branch).flatMap((one) => (one.key ? [] : addedLines(one)));
	const isRemoved = removedFacts(run);
	const kept = (...lists: (readonly string[])[]): string[] => lists.flat().filter((fact) => !isRemoved(fact));
	const found = {
		typed: kept(corrected.length > 0 ? await factsIn(corrected.join("\n"), run) : [], typed, earlier("typed")),
		checkpoint: kept(inPrevious, earlier("checkpoint")),
		pasted: kept(pasted, earlier("pasted"), inWork),
		leftOut: readsHistory ? 0 : carried.leftOut,
	};
	return withinBudget(found, factBudget(run));
}

/** The facts of the span and of the previous checkpoint, searched once. Computed sections are never read. */
export async function protectedFacts(run: Run): Promise<{ facts: ProtectedFacts; budget: number }> {
	return { facts: await run.shared(gather), budget: factBudget(run) };
}

/** What a draft must contain: every protected fact, or for a stretch that is not the last, only its own. */
export async function requiredFacts(run: Run, partial: Stretch | undefined): Promise<string[]> {
	const facts = await run.shared(gather);
	const all = ORIGINS.flatMap((origin) => facts[origin]);
	if (!partial || all.length === 0) return all;
	const entryIds = new Set(partial.items.map((item) => item.entryId));
	const messages = run.span.messages.filter(({ entryId }) => entryIds.has(entryId));
	const own = await factsOfUser(messages, run);
	const isOwn = new Set([...own.typed, ...own.pasted]);
	return all.filter((fact) => isOwn.has(fact));
}
