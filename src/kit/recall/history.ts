/** All that `recall` can reach from a live session: its branch, the sessions handed off to it, and the project's. */
import type { ImageContent, TextContent } from "@earendil-works/pi-ai";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Host } from "../../pipeline/host.ts";
import { refusesQuotedThinking } from "../../providers/quoted-thinking.ts";
import { handoffOf } from "../../session/checkpoints.ts";
import { headerOf, projectFiles } from "../../session/project-files.ts";
import { messageOf } from "../../text/format.ts";
import { shortLine } from "../../text/plain-text.ts";
import { clearedEntries } from "../tools/recall.ts";
import { attribution } from "../user-words/authors.ts";
import { Archive, type Reach } from "./archive.ts";
import type { Attribute } from "./passages.ts";
import { searchSessions } from "./project.ts";
import { imagesOf } from "./read.ts";
import { damageNote, type StoredSession, sourceOf, storedBranch, unreachableNote } from "./stored-branch.ts";

/** One search, or one entry to read. @inline */
export interface Wanted {
	readonly query?: string;
	readonly id?: string;
	readonly page?: number;
	/** Searches every session of the project. */
	readonly all?: boolean;
	/** The id of the project's session in which `id` is read. */
	readonly session?: string;
	/** False where no model gets the answer. */
	readonly isForAgent: boolean;
	readonly signal: AbortSignal;
}

type Stored = { branch: readonly SessionEntry[]; damaged: number };

/** @inline */
export type Answerer = { answer(ctx: ExtensionContext, wanted: Wanted): Promise<[TextContent, ...ImageContent[]]> };

export class History implements Answerer {
	readonly #host: Host;
	readonly #archive: Archive;
	/** By the id of a handoff's entry. A branch up to a given leaf never changes. */
	readonly #sources = new Map<string, Stored>();

	constructor(host: Host, ctx: ExtensionContext) {
		this.#host = host;
		const configured = host.run(ctx);
		this.#archive = new Archive((branch) => attribution({ shared: configured.shared, session: { branch } }));
	}

	async answer(ctx: ExtensionContext, wanted: Wanted): Promise<[TextContent, ...ImageContent[]]> {
		const { query = "", id, page = 1, signal } = wanted;
		const run = this.#host.run(ctx);
		const hidesThinking = wanted.isForAgent && refusesQuotedThinking(run.session.model, run);
		const reach: Reach = {
			newerCut: this.#host.moment(ctx).pendingCut,
			cleared: run.shared(clearedEntries),
			hidesThinking,
		};
		const directory = ctx.sessionManager.getSessionDir();
		// With `--session`, the session's own file can be anywhere.
		const own = ctx.sessionManager.getSessionFile();
		const project = async (): Promise<StoredSession[]> => {
			const files = await projectFiles(ctx.sessionManager.getCwd(), directory, signal);
			const header = own && !files.some(({ path }) => path === own) && (await headerOf(own));
			return header ? [...files, { path: own, header }] : files;
		};
		if (wanted.all && !id) {
			if (!directory) throw new Error("Pi runs without session files, so it has no other sessions to search.");
			const attributeIn = (entries: readonly SessionEntry[]): Attribute => this.#archive.attribute(entries, reach);
			return [{ type: "text", text: await searchSessions(await project(), query, page, attributeIn, signal) }];
		}

		let start = run.session.branch;
		if (id && wanted.session) {
			const other = (await project()).find(({ header }) => header.id === wanted.session);
			if (!other) throw new Error(`This project has no session "${shortLine(wanted.session, 40)}".`);
			start = (await storedBranch(other, (entry) => entry, signal)).branch;
		}
		const notes: string[] = [];
		const branch = await this.#throughHandoffs(start, directory, notes, signal);
		const noted = (text: string): string => [text, ...notes].join("\n\n");
		if (!id) return [{ type: "text", text: noted(await this.#archive.search(branch, query, page, signal, reach)) }];
		try {
			const text = noted(this.#archive.read(branch, id, page, reach));
			return [{ type: "text", text }, ...(page === 1 ? imagesOf(branch, id) : [])];
		} catch (error) {
			throw new Error(noted(messageOf(error)));
		}
	}

	/** Each earlier session whole, in place of what was inherited from it. That stays where its file is gone. */
	async #throughHandoffs(
		branch: readonly SessionEntry[],
		directory: string,
		notes: string[],
		signal: AbortSignal,
	): Promise<SessionEntry[]> {
		const stretches: (readonly SessionEntry[])[] = [];
		let start = 0;
		for (const [at, entry] of branch.entries()) {
			const handoff = handoffOf(entry);
			if (!handoff) continue;
			const source = await sourceOf(handoff, directory);
			const stored = source && (this.#sources.get(entry.id) ?? (await storedBranch(source, (one) => one, signal)));
			if (stored?.branch.length) {
				this.#sources.set(entry.id, stored);
				stretches.push(stored.branch.slice(Math.max(0, stored.branch.findLastIndex(handoffOf))));
				notes.push(...damageNote(stored.damaged));
			} else {
				stretches.push(branch.slice(start, at));
				notes.push(`${unreachableNote(handoff.file)} Only its dialogue, its logs and excerpts of some calls remain.`);
			}
			start = at;
		}
		return [...stretches, branch.slice(start)].flat();
	}
}
