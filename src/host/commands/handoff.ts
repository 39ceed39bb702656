/** `/smart-compaction handoff`. */
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, utimes } from "node:fs/promises";
import { type CustomEntry, type ExtensionCommandContext, SessionManager } from "@earendil-works/pi-coding-agent";
import writeFileAtomic from "write-file-atomic";
import { liveSession } from "../../pi/live-session.ts";
import { respond } from "../../pi/notices.ts";
import type { Checkpoint } from "../../pipeline/data.ts";
import { HANDOFF_ENTRY, withInherited } from "../../session/checkpoints.ts";
import { contextOf, conversationOf } from "../../session/messages.ts";
import { modelName } from "../../session/models.ts";
import { formatCount, messageOf } from "../../text/format.ts";
import { plainText } from "../../text/plain-text.ts";
import type { Runtime } from "../runtime.ts";
import { inheritedEntries } from "./handoff/inherited.ts";
import { SecretScan } from "./handoff/secrets.ts";
import { requireIdle, writeCheckpoint } from "./revise.ts";

/** Pi's `newSession` would start on the default model, and write no file before the first message. */
async function writeSuccessor(
	{ pi }: Runtime,
	{ sessionManager: old, cwd, model }: ExtensionCommandContext,
	cut: CustomEntry<object>,
	{ summary, tokensBefore, details }: Checkpoint,
	scan: SecretScan,
): Promise<string> {
	const empty = SessionManager.create(cwd, old.getSessionDir(), { parentSession: old.getSessionFile() });
	const inherited = inheritedEntries(withInherited(old.getBranch()), cwd);
	const secrets = await scan.within([inherited, summary, details]);
	const entries = [...inherited, { ...cut, data: { ...cut.data, secrets } }];
	const chained = entries.map((entry, at) => ({ ...entry, parentId: entries[at - 1]?.id ?? null }));
	const next = SessionManager.inMemory(cwd, undefined, chained);
	const name = old.getSessionName();
	if (name) next.appendSessionInfo(name);
	// Choosing a model anew would forget what its server has taught.
	const chosen = next.buildSessionContext().model;
	if (model && (chosen?.provider !== model.provider || chosen.modelId !== model.id))
		next.appendModelChange(model.provider, model.id);
	next.appendThinkingLevelChange(pi.getThinkingLevel());
	next.appendCompaction(summary, cut.id, tokensBefore, details, true);

	const path = empty.getSessionFile() as string;
	const lines = [empty.getHeader(), ...next.getEntries()].map((entry) => `${JSON.stringify(entry)}\n`);
	await mkdir(empty.getSessionDir(), { recursive: true });
	// Half a file would be the session that `pi --continue` opens.
	await writeFileAtomic(path, lines.join(""), { mode: 0o600 });
	return path;
}

export async function handoff(
	runtime: Runtime,
	ctx: ExtensionCommandContext,
	goal: string,
): Promise<string | undefined> {
	const { sessionManager: sessions } = ctx;
	const [file, leafId] = [sessions.getSessionFile(), sessions.getLeafId()];
	const lastSaid = (): string | undefined => conversationOf(contextOf(sessions)).at(-1)?.entryId;
	const said = lastSaid();
	if (!said) throw new Error("This session has no messages to hand off yet.");
	if (!file || !existsSync(file))
		throw new Error("This session has no file, so it cannot be handed off. Use /compact.");
	requireIdle(ctx);

	const cut: CustomEntry<object> = {
		type: "custom",
		customType: HANDOFF_ENTRY,
		id: randomUUID(),
		parentId: leafId,
		timestamp: new Date().toISOString(),
		data: { v: 1, file, sessionId: sessions.getSessionId(), leafId },
	};
	const wanted = { firstKeptEntryId: cut.id, instructions: goal, handsOff: true };
	const scan = new SecretScan(sessions);
	let checkpoint: Checkpoint | undefined;
	try {
		checkpoint = await writeCheckpoint(runtime, ctx, wanted, (live) => {
			if (lastSaid() !== said) throw new Error("Not handed off: the conversation changed meanwhile.");
			return { ...live, branch: [...live.branch, cut], context: [...live.context, { sourceEntry: cut, messages: [] }] };
		});
	} finally {
		if (!checkpoint) scan.stop();
	}
	if (!checkpoint) return "Cancelled. You are still in the same session.";
	const path = await writeSuccessor(runtime, ctx, cut, checkpoint, scan);
	if (lastSaid() !== said || !ctx.isIdle())
		return `The conversation went on, so you are still in it. The handoff is in ${path}`;

	const [{ model }, thinkingLevel] = [ctx, runtime.pi.getThinkingLevel()];
	const { cancelled } = await ctx.switchSession(path, {
		// The terminal quits if this throws.
		async withSession(next) {
			// `pi --continue` opens the file that changed last, and a session writes to its own as it ends.
			await utimes(path, new Date(), new Date()).catch(() => {});
			try {
				// Pi's `--model` and `--thinking` win over what a session file says.
				const session = liveSession(next);
				if (model && (!next.model || modelName(next.model) !== modelName(model))) await session?.setModel(model);
				session?.setThinkingLevel(thinkingLevel);
			} catch (error) {
				respond(next, `The model could not be kept: ${messageOf(error)}`, "warning");
			}
			if (goal) next.ui.setEditorText(plainText(goal));
			const sizes = `${formatCount(checkpoint.tokensBefore)} tokens are now a checkpoint`;
			const tell = (): void =>
				respond(next, `Handed off: ${sizes} in a new session.${next.mode === "tui" ? "" : `\n${path}`}`);
			// The terminal is about to write "Resumed session" over the latest notice.
			if (next.mode === "tui") setImmediate(tell);
			else tell();
		},
	});
	return cancelled ? `Another extension stopped the switch. The new session is in ${path}` : undefined;
}
