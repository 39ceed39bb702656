/** The one draft that is written ahead of its compaction. */

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { notify, unlessEnded } from "../pi/notices.ts";
import { NoDraftError } from "../pipeline/errors.ts";
import type { Task } from "../pipeline/host.ts";
import type { Environment } from "../pipeline/job.ts";
import type { Drafted } from "../pipeline/pipeline.ts";
import { untilAborted } from "../pipeline/watchdog.ts";
import { contextOf } from "../session/messages.ts";
import { changeSince, type SessionMark } from "../session/view.ts";
import { messageOf } from "../text/format.ts";
import type { BackOff } from "./back-off.ts";
import type { Measured } from "./moment.ts";
import { keepsTooMuch } from "./outgrown.ts";

interface Ahead {
	readonly mark: SessionMark;
	readonly task?: Task<Drafted>;
	drafted?: Drafted;
	/** For a draft that was vetoed: the size of the context then. */
	readonly keptAt?: number;
}

export class Drafts {
	readonly #backOff: BackOff;
	readonly #onChange: (state: Drafts["state"]) => void;
	#ahead: Ahead | undefined;
	#hasWarned = false;

	constructor(backOff: BackOff, onChange: (state: Drafts["state"]) => void) {
		this.#onChange = onChange;
		this.#backOff = backOff;
	}

	/** Nothing for a draft that is only kept for the next compaction, and does not call for one. */
	get state(): "writing" | "ready" | undefined {
		return this.#ahead?.task && (this.#ahead.drafted ? "ready" : "writing");
	}

	start(task: Task<Drafted>, ctx: ExtensionContext, tokens: () => number): void {
		const ahead: Ahead = { task, mark: ctx.sessionManager.getLeafId() };
		this.#ahead = ahead;
		this.#onChange("writing");
		void task.result.then((drafted) => {
			ahead.drafted = drafted;
			if (this.#ahead !== ahead) return;
			this.#onChange(drafted && "ready");
			if (drafted) return;
			this.#ahead = undefined;
			const { error } = task;
			if (!error) return;
			unlessEnded(() => this.#backOff.setBack("prepare", tokens()));
			// If no summarizer so much as tried, nothing went wrong.
			if (this.#hasWarned || (error instanceof NoDraftError && error.failures.length === 0)) return;
			this.#hasWarned = true;
			notify(
				ctx,
				`No checkpoint could be prepared ahead; the conversation is unchanged. ${messageOf(error)}`,
				"warning",
			);
		});
	}

	/** An extension that comes after us can still veto a compaction. Its next try then costs no second summary. */
	keep(drafted: Drafted, keptAt: number): void {
		if (this.#ahead?.drafted !== drafted) this.#ahead = { mark: drafted.mark, drafted, keptAt };
	}

	/** Drops a draft that has gone stale, or that the context has outgrown. */
	check(ctx: ExtensionContext, moment: Measured, wasRefused = false): void {
		if (!this.#ahead) return;
		const { mark, task, drafted, keptAt = Infinity } = this.#ahead;
		const { sessionManager } = ctx;
		if (changeSince(mark, { branch: sessionManager.getBranch() })) {
			this.drop();
			if (task) this.#backOff.setBack("prepare", moment.tokens);
		} else if (moment.tokens > keptAt + moment.limits.keepRecentTokens) {
			this.drop();
		} else if (drafted && (task || wasRefused)) {
			if (keepsTooMuch(drafted, contextOf(sessionManager), moment, wasRefused)) this.drop();
		}
	}

	/** The draft, once it is written. If the user cancels meanwhile, it goes on and is used later. */
	async take({ signal, reporter }: Environment, check: () => void): Promise<Drafted | undefined> {
		check();
		const task = this.#ahead?.task;
		if (!task || this.#ahead?.drafted) return this.#ahead?.drafted;
		reporter.progress({ phrase: "waiting for the prepared draft" });
		await untilAborted(task.result, signal);
		check();
		return this.#ahead?.drafted;
	}

	drop(): void {
		if (this.state) this.#onChange(undefined);
		// A finished draft's signal stays as it is: the plugins that commit it would take an abort for a cancel.
		if (!this.#ahead?.drafted) this.#ahead?.task?.abort();
		this.#ahead = undefined;
		this.#hasWarned = false;
	}
}
