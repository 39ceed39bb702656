/** Takes the log out of each answer into `draft.data.log`, and asks once more for one that is missing. */
import type { Hooks, ModelRequest, Run, Verdict } from "../../../src/index.ts";
import { withInstruction } from "../../../src/kit/index.ts";
import { splitLog } from "./split.ts";

const AGAIN = "log";
const ONLY_THE_LOG =
	"Your last answer to this request had the sections, but no log. Now write only the log, between <log> and </log>.";

interface Progress {
	/** The latest request for a summary, as no step has changed it. */
	request?: ModelRequest;
	/** Those of the stretches before the last. */
	readonly logs: { readonly firstEntryId: string | undefined; readonly log: string }[];
}

function progress(): Progress {
	return { logs: [] };
}

/** The same request with one more line, so it costs little where the first was read from the cache. */
async function askAgain(run: Run): Promise<string> {
	const { request } = run.shared(progress);
	const again = request && withInstruction({ ...request, name: AGAIN }, ONLY_THE_LOG);
	const reply = again && (await run.complete(again));
	return reply?.response?.stopReason === "stop" ? splitLog(reply.text).log : "";
}

/** The last stretch's log follows those of the others, unless its draft is of the whole span. */
function withEarlier(log: string, { draft, partial }: Verdict, run: Run): string {
	const earlier = partial || draft.raw ? [] : run.shared(progress).logs;
	const all = [...earlier, { firstEntryId: run.stretches.at(-1)?.items[0]?.entryId, log }];
	if (!all.some((one) => one.log)) return "";
	return all.map((one) => one.log || `(Not logged: what starts at id ${one.firstEntryId}.)`).join("\n");
}

export function takeLogs(hooks: Hooks): void {
	hooks.request.before((request, run) => {
		if (request.name !== AGAIN) run.shared(progress).request = request;
	});
	hooks.validate.before(async (verdict, run) => {
		const { draft, response } = verdict;
		if (!response || draft.format || run.trigger.reason === "branch") return verdict;
		const { text, log: first } = splitLog(draft.text);
		// An answer that broke off, or lacks its sections too, is rejected and asked for anew.
		const isWorthAsking = !first && response.stopReason === "stop" && /^\W{0,8}6\W/m.test(text);
		const log = withEarlier(isWorthAsking ? await askAgain(run) : first, verdict, run);
		return {
			...verdict,
			draft: { ...draft, text, data: { ...draft.data, log }, blocks: [...(draft.blocks ?? []), "log"] },
		};
	});
	hooks.validate.after(({ draft, partial, problems }, run) => {
		if (!partial || problems.length > 0) return;
		const { logs } = run.shared(progress);
		const firstEntryId = partial.items[0]?.entryId;
		// A stretch comes again if a later validator rejects it, or another summarizer starts over.
		const again = logs.findIndex((one) => one.firstEntryId === firstEntryId);
		if (again >= 0) logs.length = again;
		logs.push({ firstEntryId, log: String(draft.data?.log ?? "") });
	});
}
