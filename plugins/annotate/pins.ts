import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { definePlugin, type Host, plainText, type Run, storedDetails } from "../../src/index.ts";
import { PIN_ENTRY, type Pin, type PinChange, pinsOf, renderPin, renderPins } from "./pins/store.ts";

const BUDGET_SHARE = 0.03;
const BUDGET_CEILING = 8000;
const WAY_OUT = "See /smart-compaction pins, and retire one with /smart-compaction unpin <number>.";

function budgetOf(run: Run): number {
	return run.room(BUDGET_SHARE, BUDGET_CEILING);
}

function connect(pi: ExtensionAPI, host: Host, sessionCtx: ExtensionContext): void {
	const read = (ctx: ExtensionContext): ReturnType<typeof pinsOf> => pinsOf(ctx.sessionManager.getBranch());
	// The next checkpoint may be hours away, so the agent hears of a change at once, without a turn of its own.
	const tellAgent = (content: string): void =>
		pi.sendMessage({ customType: PIN_ENTRY, content, display: false }, { triggerTurn: false });

	// Where Pi or another extension writes the checkpoint, it has no section of ours.
	pi.on("session_compact", (_event, ctx) => {
		const { active } = read(ctx);
		const latest = ctx.sessionManager.getBranch().findLast(({ type }) => type === "compaction");
		if (active.length > 0 && !storedDetails(latest)?.pins) tellAgent(renderPins(active));
	});
	pi.on("session_tree", ({ oldLeafId }, ctx) => {
		const here = new Set(read(ctx).active.map(({ text }) => text));
		const there = pinsOf(oldLeafId ? ctx.sessionManager.getBranch(oldLeafId) : []).active;
		const left = there.filter(({ text }) => !here.has(text)).map(renderPin);
		const heading = "These pins stay on the branch that you left. Pin them again to have them here:";
		if (left.length > 0) host.notify(ctx, [heading, ...left].join("\n"), "warning");
	});
	if (!host.settings().enabled && read(sessionCtx).active.length > 0) {
		host.notify(sessionCtx, "While smart compaction is disabled, Pi's summaries do not carry your pins.", "warning");
	}

	host.command({
		name: "pin",
		usage: "<text>",
		description: "Keep a rule in every checkpoint until you unpin it",
		run(argument, ctx) {
			const text = plainText(argument).trim();
			if (!text) throw new Error("Give the text to pin.");
			const { active, nextNumber: number } = read(ctx);
			const same = active.find((pin) => pin.text === text);
			if (same) return `That is pin ${same.number} already.`;
			const pin: Pin = { number, text, timestamp: Date.now() };
			const excess = renderPins([...active, pin]).length - budgetOf(host.run(ctx));
			if (excess > 0) {
				const advice = active.length > 0 ? `Shorten it, or make room. ${WAY_OUT}` : "Shorten it.";
				throw new Error(`Not pinned: it is ${excess} characters over the room for pins on this model. ${advice}`);
			}
			pi.appendEntry<PinChange>(PIN_ENTRY, { v: 1, number, text });
			tellAgent(`The user pinned this rule. It holds until the user unpins it.\n${renderPin(pin)}`);
			return `Pinned as ${number}.`;
		},
	});
	host.command({
		name: "pins",
		description: "List the pinned rules",
		run: (_argument, ctx) =>
			read(ctx).active.map(renderPin).join("\n") || "Nothing is pinned. Use /smart-compaction pin <text>.",
	});
	host.command({
		name: "unpin",
		usage: "<number|all>",
		description: "Retire a pinned rule",
		choices: () => ["all"],
		run(argument, ctx) {
			const wanted = argument.trim().toLowerCase();
			const { active } = read(ctx);
			if (active.length === 0) return "Nothing is pinned.";
			const retired = active.filter(({ number }) => wanted === "all" || wanted === String(number));
			const numbers = (pins: readonly Pin[]): string => pins.map(({ number }) => number).join(", ");
			if (retired.length === 0) throw new Error(`Give the number of a pin (${numbers(active)}), or "all".`);
			for (const { number } of retired) pi.appendEntry<PinChange>(PIN_ENTRY, { v: 1, number });
			tellAgent(["The user unpinned the following. It no longer applies.", ...retired.map(renderPin)].join("\n"));
			return `Unpinned ${numbers(retired)}.`;
		},
	});
	host.status((ctx) => {
		const { length } = read(ctx).active;
		return length > 0 ? [`Pinned rules: ${length}`] : [];
	});
}

/** Rules that the user pins with a command. Every checkpoint carries all of them, whole, until they are unpinned. */
export default definePlugin({
	name: "pins",
	apply(hooks) {
		hooks.connect.tap(connect);
		hooks.annotate.tap((sections, run) => {
			const { active, unreadable } = pinsOf(run.session.branch);
			if (unreadable > 0) run.warn("Some pins are in a format that this version cannot read. Update the extension.");
			if (active.length === 0 || run.trigger.reason === "branch") return sections;
			const body = renderPins(active);
			if (body.length > budgetOf(run)) {
				run.warn(`All pins were kept, but they take more than their share of this model's window. ${WAY_OUT}`);
			}
			run.record({ pins: active.length });
			return [...sections, { id: "pins", title: "Pinned rules", body, budget: body.length }];
		});
	},
});
