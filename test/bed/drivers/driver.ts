import type { CompactionEntry, SessionEntry } from "@earendil-works/pi-coding-agent";
import { Log } from "../log.ts";
import { textOf } from "../provider/wire.ts";

/** One of Pi's events, in the shape of its RPC mode. */
export type PiEvent = { type: string; [field: string]: unknown };
type Match = string | ((event: PiEvent) => boolean);
/** A choice or text, yes or no, or undefined to cancel. */
type DialogAnswer = string | boolean | undefined;

export const DIALOGS = ["select", "confirm", "input", "editor"];

const matcher = (match: Match) => (typeof match === "string" ? (event: PiEvent) => event.type === match : match);
const isUi =
	(...methods: string[]) =>
	(event) =>
		event.type === "extension_ui_request" && methods.includes(event.method);

/** What a running Pi offers a test, whether it is driven over RPC or through the SDK. */
export abstract class Driver {
	protected readonly log = new Log<PiEvent>();
	#answers: (DialogAnswer | ((dialog: PiEvent) => DialogAnswer))[] = [];

	abstract entries(): Promise<SessionEntry[]>;

	async compactions(): Promise<CompactionEntry[]> {
		return (await this.entries()).filter((entry) => entry.type === "compaction");
	}

	get events(): PiEvent[] {
		return this.log.items;
	}

	eventsOf(match: Match): PiEvent[] {
		return this.events.filter(matcher(match));
	}

	/** The first matching event from now on: call this before the action that causes it. */
	nextEvent(match: Match): Promise<PiEvent> {
		return this.log.waitFor(matcher(match), this.events.length);
	}

	/** The `count`th matching event, whether it has happened already or not. */
	waitForEvent(match: Match, count = 1): Promise<PiEvent> {
		let seen = 0;
		return this.log.waitFor((event) => matcher(match)(event) && ++seen === count);
	}

	get notifications(): { message: string; level: string }[] {
		return this.eventsOf(isUi("notify")).map((event) => ({
			message: String(event.message),
			level: String(event.notifyType ?? "info"),
		}));
	}

	async waitForNotification(pattern: RegExp): Promise<string> {
		const event = await this.waitForEvent((event) => isUi("notify")(event) && pattern.test(String(event.message)));
		return String(event.message);
	}

	/** Every change to the status line; `text` is undefined when it was cleared. */
	get statuses() {
		return this.eventsOf(isUi("setStatus")).map((event) => ({ key: event.statusKey, text: event.statusText }));
	}

	get dialogs(): PiEvent[] {
		return this.eventsOf(isUi(...DIALOGS));
	}

	/** What extensions' handlers threw. */
	get extensionErrors(): PiEvent[] {
		return this.eventsOf("extension_error");
	}

	/** Queues answers for the coming dialogs. A dialog with no answer queued is cancelled. */
	answer(...answers: (DialogAnswer | ((dialog: PiEvent) => DialogAnswer))[]): void {
		this.#answers.push(...answers);
	}

	/** Runs a slash command and returns the text of its notifications. */
	async command(line: string): Promise<string> {
		const before = this.notifications.length;
		await this.prompt(line);
		return this.notifications
			.slice(before)
			.map(({ message }) => message)
			.join("\n");
	}

	/** Resolves when the run has settled, with the text of its last assistant message. */
	abstract prompt(message: string, options?: object): Promise<string>;

	protected answerTo(dialog: PiEvent): DialogAnswer {
		const answer = this.#answers.shift();
		return typeof answer === "function" ? answer(dialog) : answer;
	}

	protected lastAnswerSince(index: number): string {
		const messages = this.events.slice(index).flatMap((event) => (event.type === "message_end" ? [event.message] : []));
		return textOf(messages.findLast((message) => message.role === "assistant")?.content);
	}
}
