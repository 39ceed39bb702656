/** Two Pis on one session file. The next Pi resumes at its last line, whichever of them wrote that. */
import { closeSync, openSync, readSync, statSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { fieldsOf } from "../text/fields.ts";

const FIRST_READ_BYTES = 4096;

function lastLine(file: string, size: number): string {
	const descriptor = openSync(file, "r");
	try {
		for (let bytes = FIRST_READ_BYTES; ; bytes *= 8) {
			const end = Buffer.alloc(Math.min(bytes, size));
			readSync(descriptor, end, { position: size - end.length });
			const lineBreak = end.lastIndexOf("\n", -2);
			if (lineBreak >= 0 || end.length === size) return end.toString("utf8", lineBreak + 1);
		}
	} finally {
		closeSync(descriptor);
	}
}

/** The entry that the next Pi would go on from. A name, such as `/resume` gives, counts on any branch. */
function resumedEntry(file: string, size: number): unknown {
	const { type, id, parentId } = fieldsOf(JSON.parse(lastLine(file, size)));
	return type === "session" || type === "session_info" ? parentId : id;
}

export class OtherWriter {
	#last: { readonly size: number; readonly id: unknown } | undefined;

	/** Whether this Pi is idle and lacks the file's last entry, which one more line would take off the branch. */
	hasLastLine(ctx: ExtensionContext): boolean {
		try {
			const file = ctx.sessionManager.getSessionFile();
			if (!file || !ctx.isIdle()) return false;
			const { size } = statSync(file);
			if (this.#last?.size !== size) this.#last = { size, id: resumedEntry(file, size) };
			return typeof this.#last.id === "string" && !ctx.sessionManager.getEntry(this.#last.id);
		} catch {
			// The session has ended, its file is gone, or its last line is no entry.
			return false;
		}
	}
}
