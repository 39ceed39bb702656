import { SessionError } from "../../library/errors.ts";
import { openSession } from "../../library/open-session.ts";
import { lineageOf } from "../../session/checkpoints.ts";
import { defineCommand, JSON_FLAG } from "../command.ts";
import { findSession, SESSION_ARGUMENT } from "../find-session.ts";
import { print, printJson, tell } from "../terminal.ts";

export default defineCommand({
	argument: SESSION_ARGUMENT,
	flags: { json: JSON_FLAG },
	async run(argument, { json }, signal) {
		const { manager } = await openSession(await findSession(argument), { signal, onWarning: tell });
		const checkpoint = lineageOf(manager.getBranch()).at(-1);
		if (!checkpoint) throw new SessionError("input", "This session has no checkpoint yet.");
		const { id, timestamp, summary } = checkpoint;
		return json ? printJson({ id, timestamp, summary }) : print(summary);
	},
});
