/**
 * `input`: a bad file, option, setting or config; nothing was sent. `nothing-to-compact`: the whole context is within
 * what a compaction keeps. `failed`: the compaction ran and gave no checkpoint.
 */
export type SessionErrorKind = "input" | "nothing-to-compact" | "failed";

/** What the library throws for a cause that the caller can act on. */
export class SessionError extends Error {
	readonly kind: SessionErrorKind;

	constructor(kind: SessionErrorKind, message: string) {
		super(message);
		this.name = "SessionError";
		this.kind = kind;
	}
}
