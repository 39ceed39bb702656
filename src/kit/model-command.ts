/** `/compaction-model`, for any plugin that has a summarizer to choose. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { respond } from "../pi/notices.ts";
import type { Host } from "../pipeline/host.ts";
import { findModel, modelName } from "../session/models.ts";
import { messageOf } from "../text/format.ts";

const INHERIT = "inherit";
const USAGE = "Usage: /compaction-model [<provider/model> | inherit]";
const MAX_SUGGESTIONS = 8;

/**
 * Where the choice is kept: `provider/model`, or `inherit`. What any of the functions throws is shown to the user.
 * @inline
 */
interface ModelChoice {
	read(): string | Promise<string>;
	store(model: string, ctx: ExtensionContext): Promise<void>;
	/** The lines that follow the choice in the status. */
	status(): string[] | Promise<string[]>;
}

/** `inherit`, then the models that the user cycles through, then every other model that has a login. */
function choices(ctx: ExtensionContext): string[] {
	const models = [...ctx.scopedModels.map(({ model }) => model), ...ctx.modelRegistry.getAvailable()];
	return [...new Set([INHERIT, ...models.map(modelName)])];
}

function search(names: readonly string[], query: string): string[] {
	const words = query.toLowerCase().trim().split(/\s+/);
	return names.filter((name) => words.every((word) => name.toLowerCase().includes(word)));
}

/** A full name in any letter case, or an id that only one provider has. */
function resolve(typed: string, ctx: ExtensionContext): string {
	const names = choices(ctx);
	const wanted = typed.toLowerCase();
	const exact = names.find((name) => name === typed) ?? names.find((name) => name.toLowerCase() === wanted);
	if (exact) return exact;
	// Before ids are tried: `openai/gpt-5` is also an id at a router, which must not get the conversation by accident.
	const known = findModel(ctx.modelRegistry, typed);
	if (known) throw new Error(`Pi has no login for ${known.provider}. Run /login, then choose ${typed} again.`);
	const [byId, another] = names.filter((name) => name.slice(name.indexOf("/") + 1).toLowerCase() === wanted);
	if (byId && !another && !typed.includes("/")) return byId;
	const near = search(names, typed).slice(0, MAX_SUGGESTIONS);
	const advice = near.length > 0 ? `Did you mean ${near.join(", ")}?` : "Run /compaction-model to see the models.";
	throw new Error(`"${typed.slice(0, 120)}" does not name one available model. ${advice}\n${USAGE}`);
}

/** The choice as the user reads it, with the model that it stands for. */
function describeModel(choice: string, ctx: ExtensionContext): string {
	const session = ctx.model ? `the session's model, ${modelName(ctx.model)}` : "the session's model";
	if (choice === INHERIT) return `${INHERIT} (${session})`;
	return findModel(ctx.modelRegistry, choice) ? choice : `${choice} (unknown to Pi; using ${session})`;
}

async function pick(current: string, ctx: ExtensionContext): Promise<string | undefined> {
	const names = choices(ctx);
	const heading = `Compaction model: ${describeModel(current, ctx)}`;
	if (!ctx.hasUI) {
		respond(ctx, [heading, ...names.map((name) => `  ${name}`), USAGE].join("\n"));
		return undefined;
	}
	// The cursor starts on the first row, so Enter alone changes nothing.
	return ctx.ui.select(heading, names.includes(current) ? [...new Set([current, ...names])] : names);
}

/** Adds the command, and its lines of the status. A later registration, by the next preset, replaces this one. */
export function registerModelCommand(host: Host, sessionCtx: ExtensionContext, choice: ModelChoice): void {
	host.status(async (ctx) => {
		try {
			return [`Compaction model: ${describeModel(await choice.read(), ctx)}`, ...(await choice.status())];
		} catch (error) {
			return [messageOf(error)];
		}
	});
	host.pi.registerCommand("compaction-model", {
		description: "Choose the model that writes compaction summaries",
		getArgumentCompletions(typed) {
			const names = choices(sessionCtx);
			// While a list is open, Enter takes its first row instead of what was typed.
			if (names.includes(typed.trim())) return null;
			return search(names, typed).map((name) => ({ value: name, label: name }));
		},
		async handler(argument, ctx) {
			try {
				const current = await choice.read();
				const model = argument.trim() ? resolve(argument.trim(), ctx) : await pick(current, ctx);
				if (!model) return;
				await choice.store(model, ctx);
				respond(ctx, `Compaction model: ${describeModel(model, ctx)}`);
			} catch (error) {
				respond(ctx, messageOf(error), "error");
			}
		},
	});
}
