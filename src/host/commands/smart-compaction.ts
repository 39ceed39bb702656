/** `/smart-compaction`. It belongs to the core, so that it also works when no plugin could be loaded. */
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { respond } from "../../pi/notices.ts";
import type { Subcommand } from "../../pipeline/host.ts";
import { suggest } from "../../settings/check.ts";
import { Overridden } from "../../settings/sources.ts";
import { messageOf } from "../../text/format.ts";
import { head } from "../../text/plain-text.ts";
import type { Runtime } from "../runtime.ts";
import { complete } from "./completion.ts";
import { coreForms } from "./core-forms.ts";

const COMMAND = "smart-compaction";
/** Of 80, less Pi's margins. */
const COLUMNS = 78;
const SIGNATURE_COLUMNS = 26;
const CORE_TUNING = ["enable", "disable", "instructions", "summary-words", "pipeline", "trust", "untrust"];

function signature({ name, usage }: Subcommand): string {
	return usage ? `${name} ${usage}` : name;
}

/** Breaks at spaces, and indents what follows the first line. */
function wrapped(start: string, text: string): string {
	const lines = text.match(new RegExp(`\\S.{0,${Math.max(20, COLUMNS - start.length - 1)}}(?=\\s|$)|\\S+`, "g")) ?? [];
	return (start + lines.join(`\n${" ".repeat(start.length)}`)).trimEnd();
}

function described(forms: readonly Subcommand[]): string[] {
	const width = Math.min(SIGNATURE_COLUMNS, Math.max(...forms.map((form) => signature(form).length)));
	return forms.map((form) => wrapped(`  ${signature(form).padEnd(width)}  `, form.description ?? ""));
}

/** In short, it fits a terminal of 24 rows. */
function helpText(forms: readonly Subcommand[], isFull: boolean): string {
	const tuning = forms.filter((form) => form.tuning);
	const names = tuning.map(({ name }) => name).join(", ");
	return [
		`Usage: /${COMMAND} [subcommand]`,
		...described(forms.filter((form) => !form.tuning)),
		...(isFull ? ["Tuning:", ...described(tuning)] : [wrapped("Tuning: ", `${names}. "help all" explains these.`)]),
	].join("\n");
}

/** The core's forms come first, so that no plugin can take the way out of a broken set-up. */
function allForms(runtime: Runtime): readonly Subcommand[] {
	const help: Subcommand = {
		name: "help",
		description: "List these subcommands",
		tuning: true,
		choices: () => ["all"],
		run: (argument) => helpText(forms, !!argument),
	};
	const stats: Subcommand = {
		name: "stats",
		usage: "[days]",
		description: "Show what compaction has cost and saved",
		run: async (argument, ctx) => (await import("./stats.ts")).stats(runtime, ctx, argument),
	};
	const core = [...coreForms(runtime), stats].map((form) => ({ ...form, tuning: CORE_TUNING.includes(form.name) }));
	const taken = new Set([...core, help].map(({ name }) => name));
	const added = [...(runtime.connection?.subcommands.values() ?? [])];
	const forms = [...core, ...added.filter(({ name }) => !taken.has(name.toLowerCase())), help];
	return forms;
}

export async function dispatch(runtime: Runtime, line: string, ctx: ExtensionCommandContext): Promise<void> {
	await runtime.refresh(ctx);
	const forms = allForms(runtime);
	const [typed = ""] = line.split(/\s/, 1);
	const argument = line.slice(typed.length).trim();
	const form = forms.find(({ name }) => name.toLowerCase() === (typed.toLowerCase() || "status"));
	if (!form) {
		const word = head(typed, 40);
		const names = forms.map(({ name }) => name);
		const cause =
			runtime.problem && !runtime.connection ? `No plugin is loaded: ${runtime.problem}` : suggest(word, names);
		respond(ctx, `/${COMMAND} has no subcommand "${word}". ${cause}\nUsage: /${COMMAND} help lists them all.`, "error");
		return;
	}
	try {
		const text = await form.run(argument, ctx);
		if (text) respond(ctx, text);
	} catch (error) {
		if (error instanceof Overridden) return respond(ctx, error.message, "warning");
		// With broken settings, the argument was probably fine.
		const usage = messageOf(error) === runtime.problem ? "" : `\nUsage: /${COMMAND} ${signature(form)}`;
		respond(ctx, messageOf(error) + usage, "error");
	}
}

export function completeForms(runtime: Runtime, typed: string): ReturnType<typeof complete> {
	return complete(allForms(runtime), typed);
}
