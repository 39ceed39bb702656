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

function signature({ name, usage }: Subcommand): string {
	return usage ? `${name} ${usage}` : name;
}

function helpText(forms: readonly Subcommand[]): string {
	const width = Math.max(...forms.map((form) => signature(form).length));
	const rows = forms.map((form) => `  ${signature(form).padEnd(width)}  ${form.description}`);
	return [`Usage: /${COMMAND} [subcommand]`, ...rows].join("\n");
}

/** The core's forms come first, so that no plugin can take the way out of a broken set-up. */
function allForms(runtime: Runtime): readonly Subcommand[] {
	const help: Subcommand = { name: "help", description: "List these subcommands", run: () => helpText(forms) };
	const core = coreForms(runtime);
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
		respond(ctx, `/${COMMAND} has no subcommand "${word}". ${cause}\n${helpText(forms)}`, "error");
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
