/** Asks every source at once. One that fails or stays silent costs only its own answer. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { messageOf, type Run } from "../../../src/index.ts";
import { type Live, openJobs } from "./history.ts";
import { type Adapter, type Answer, type Job, listOf, stringOf } from "./job.ts";

/** The public channel. Its payload is `{ version: 1, report(source, jobs) }`; see docs/background-jobs.md. */
const QUERY_CHANNEL = "pi-compaction:background-jobs";

interface Inquiry {
	readonly run: Run;
	readonly entries: readonly SessionEntry[];
	readonly live: Live | undefined;
	readonly timeoutMs: number;
}

type Ask = (signal: AbortSignal) => Answer | Promise<Answer>;

async function answerOf(source: string, ask: Ask, { run, timeoutMs }: Inquiry): Promise<Answer> {
	const controller = new AbortController();
	const silence = Promise.withResolvers<never>();
	const timer = setTimeout(() => silence.reject(new Error(`no answer within ${timeoutMs} ms`)), timeoutMs);
	try {
		return await Promise.race([ask(controller.signal), silence.promise]);
	} catch (error) {
		run.warn(`Could not ask ${source} for its background jobs: ${messageOf(error)}`);
		return undefined;
	} finally {
		clearTimeout(timer);
		controller.abort();
	}
}

/** What history says, corrected by the extension itself where it can be asked. */
export async function adapterJobs(adapter: Adapter, inquiry: Inquiry): Promise<readonly Job[]> {
	const { entries, live } = inquiry;
	const known = openJobs(adapter, entries, live);
	return (await answerOf(adapter.name, (signal) => adapter.ask?.(known, live?.events, signal), inquiry)) ?? known;
}

function checkedJobs(answer: unknown): Job[] {
	if (!Array.isArray(answer)) throw new Error("it reported something other than a list of jobs");
	return listOf(answer).map(({ kind, id, title, command, finished }) => {
		if (kind !== "terminal" && kind !== "subagent") throw new Error('a job\'s kind must be "terminal" or "subagent"');
		return { kind, id: stringOf(id), title: stringOf(title), command: stringOf(command), finished: finished === true };
	});
}

/** The jobs that extensions and plugins report themselves. */
export async function reportedJobs(inquiry: Inquiry): Promise<Job[]> {
	const answers: Promise<Answer>[] = [];
	const report = (source: unknown, jobs: unknown): void => {
		answers.push(answerOf(stringOf(source) ?? "an extension", async () => checkedJobs(await jobs), inquiry));
	};
	inquiry.live?.events.emit(QUERY_CHANNEL, { version: 1, report });
	return (await Promise.all(answers)).flatMap((jobs) => jobs ?? []);
}
