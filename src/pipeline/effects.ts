/** A plugin's step takes effect, or its author is told. */
import { isDeepStrictEqual } from "node:util";
import { splitAt } from "../session/cut.ts";
import type { Item } from "../session/items.ts";
import { conversationOf } from "../session/messages.ts";
import type { SessionView } from "../session/view.ts";
import type { Span, Stretch } from "./data.ts";
import type { Journal } from "./journal.ts";
import type { StepInfo } from "./taps.ts";

/** Hooks whose steps an earlier answer, or a preset without a use for them, can leave uncalled. */
const AVOIDABLE: Readonly<Record<string, string>> = {
	chunk: 'an earlier plugin answered first. Give it a place such as "before: stretches"',
	summarize: 'an earlier plugin answered first. Give it a place such as "before: cached-conversation"',
	protect: 'no plugin asked for protected facts. Add "builtin:retained-identifiers"',
};

function itemsIn(value: unknown): readonly Item[] {
	return (value as readonly (Item | Stretch)[]).flatMap((one) => ("items" in one ? one.items : one));
}

/** Whether a step changed what is to be summarized. One that only looks, copies or moves the cut does not. */
export function changesMaterial(hook: string, input: unknown, output: unknown): boolean {
	if (output === undefined || output === input) return false;
	if (hook.startsWith("collect")) {
		const [before, after] = [input as Span, output as Span];
		if (before.messages.length === 0) return !!before.previous && before.previous !== after.previous;
		// A cut that moves adds or drops messages at the end.
		const isMoved = before.firstKeptEntryId !== after.firstKeptEntryId;
		const end = isMoved ? Math.min(before.messages.length, after.messages.length) : undefined;
		const material = ({ previous, messages }: Span): unknown => [previous || "", messages.slice(0, end)];
		return !isDeepStrictEqual(material(before), material(after));
	}
	if (!/^(?:dedupe|excerpt|chunk|summarize\.before)/.test(hook)) return false;
	return (hook === "chunk" && (output as unknown[]).length > 1) || !isDeepStrictEqual(itemsIn(input), itemsIn(output));
}

/** Once the messages are taken, a later cut alone would leave some neither summarized nor kept. */
export function assertNoGap(before: Span, after: Span, { context }: SessionView): void {
	const last = before.messages.at(-1);
	if (!last || last.entryId !== after.messages.at(-1)?.entryId) return;
	const kept = (span: Span): number => conversationOf(splitAt(context, span.firstKeptEntryId).kept).length;
	if (kept(after) < kept(before)) {
		throw new Error(
			"it moved the cut past messages that it did not add to the span. Move it in collect.before instead",
		);
	}
}

/** What to tell the user after a draft. `reader` names what wrote it, if that did not read the items. */
export function withoutEffect(required: readonly StepInfo[], journal: Journal, reader: string | undefined): string[] {
	const uncalled = required.filter((step) => AVOIDABLE[step.hook] && !journal.hasRun(step));
	return [
		...uncalled.map(({ plugin, hook }) => `The ${hook} step of plugin "${plugin}" did not run: ${AVOIDABLE[hook]}.`),
		...(reader ? journal.changedBy : []).map(
			(plugin) => `Plugin "${plugin}" changed the transcript without effect: ${reader} reads the original messages.`,
		),
	];
}
