import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { definePlugin, type Host, plainText, type Run, unlessEnded } from "../../src/index.ts";
import { inRoleOrder, messageForRequest } from "../../src/kit/index.ts";
import {
	corrections,
	PIN_ENTRY,
	type Pin,
	type PinChange,
	type Pins,
	pinsOf,
	renderPin,
	renderPins,
	renderRetired,
} from "./pins/store.ts";

const BUDGET_SHARE = 0.03;
const BUDGET_CEILING = 8000;
const WAY_OUT = "See /smart-compaction pins, and retire one with /smart-compaction unpin <number>.";

function budgetOf(run: Run): number {
	return run.room(BUDGET_SHARE, BUDGET_CEILING);
}

function connect(pi: ExtensionAPI, host: Host, sessionCtx: ExtensionContext): void {
	/** As last read, so that a request need not walk the branch. */
	let latest: Pins | undefined;
	const read = (ctx: ExtensionContext): Pins => {
		latest = pinsOf(ctx.sessionManager.getBranch());
		return latest;
	};
	// The next checkpoint may be hours away, so the agent hears of a change at once, without a turn of its own.
	const tellAgent = (content: string): void =>
		pi.sendMessage({ customType: PIN_ENTRY, content, display: false }, { triggerTurn: false });
	// The terminal redraws the chat after `/tree`, once the slowest extension is done, and that would wipe a notice.
	const showAboveEditor = (warning?: string): void => {
		const { mode, ui } = sessionCtx;
		if (mode === "tui")
			ui.setWidget(
				PIN_ENTRY,
				warning?.split("\n").map((line) => ui.theme.fg("warning", line)),
			);
	};

	// Another's checkpoint has no section of ours, and `/tree` can part a change from the message that told of it.
	pi.on("context_with_system", ({ messages }, ctx) => {
		const added = corrections(latest ?? read(ctx), messages).map((text) => messageForRequest(pi, ctx, PIN_ENTRY, text));
		if (added.length === 0) return undefined;
		const { model, lesson } = host.moment(ctx);
		return { messages: model ? inRoleOrder([...messages, ...added], model, lesson) : [...messages, ...added] };
	});
	pi.on("session_tree", ({ oldLeafId }, ctx) => {
		const here = new Set(read(ctx).active.map(({ text }) => text));
		const there = pinsOf(oldLeafId ? ctx.sessionManager.getBranch(oldLeafId) : []).active;
		const left = there.filter(({ text }) => !here.has(text)).map(renderPin);
		const heading = "These pins stay on the branch that you left. Pin them again to have them here:";
		const warning = left.length > 0 ? [heading, ...left].join("\n") : undefined;
		if (warning && ctx.mode !== "tui") host.notify(ctx, warning, "warning");
		showAboveEditor(warning);
	});
	pi.on("agent_start", () => showAboveEditor());
	host.signal.addEventListener("abort", () => unlessEnded(showAboveEditor));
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
			tellAgent(
				`The user pinned this rule. It holds until the user unpins it.\n${renderPin(read(ctx).active.at(-1) ?? pin)}`,
			);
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
			latest = undefined;
			tellAgent(renderRetired(retired));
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
		hooks.section({ id: "pins", title: "Pinned rules", rank: 10, whole: true }, (run) => {
			const { active, unreadable } = pinsOf(run.session.branch);
			if (unreadable > 0) run.warn("Some pins are in a format that this version cannot read. Update the extension.");
			if (active.length === 0) return undefined;
			const body = renderPins(active);
			if (body.length > budgetOf(run)) {
				run.warn(`All pins were kept, but they take more than their share of this model's window. ${WAY_OUT}`);
			}
			run.record({ pins: active.length });
			return body;
		});
	},
});
