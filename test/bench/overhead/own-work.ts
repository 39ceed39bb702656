/** Times one `/compact` in the real Pi, less the model calls. The worktree record is switched off. */
import assert from "node:assert/strict";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { storedDetails } from "../../../src/index.ts";
import { Bed } from "../../bed/standalone.ts";
import { bedOptionsFor, ENDLESS_WINDOW, NEVER_DUE } from "../contenders.ts";
import { installForgetfulModel } from "../replay/forgetful-model.ts";

export interface OwnWorkOptions {
	preset: string;
	settings?: object;
	/** Sends one prompt first, so that there is a request to repeat. */
	warm?: boolean;
}

const WITHOUT_GIT = { ".pi-compactionrc.json": { plugins: { worktree: false } } };
const HAS_NO_WORKTREE = ["native", "project-state"];

/** Counts the time in which a call to Pi's model library is open, but not that of our check of its payload. */
function clockModelCalls({ modelRuntime }: AgentSession): { ms: number } {
	const clock = { ms: 0 };
	let running = 0;
	let since = 0;
	const change = (by: number) => {
		if (running > 0) clock.ms += performance.now() - since;
		running += by;
		since = performance.now();
	};
	const streamSimple = modelRuntime.streamSimple.bind(modelRuntime);
	modelRuntime.streamSimple = (model, context, options) => {
		const onPayload = async (...args) => {
			change(-1);
			try {
				return await options?.onPayload?.(...args);
			} finally {
				change(1);
			}
		};
		change(1);
		const stream = streamSimple(model, context, { ...options, onPayload });
		void stream.result().then(() => change(-1));
		return stream;
	};
	return clock;
}

/** Meant for a new process: the figures include what is loaded and compiled at the first compaction. */
export async function ownWork(session: string, { preset, settings, warm }: OwnWorkOptions) {
	const bed = await Bed.open({
		...bedOptionsFor(preset, { ...NEVER_DUE, ...settings }),
		model: ENDLESS_WINDOW,
		models: [ENDLESS_WINDOW],
		agentFiles: HAS_NO_WORKTREE.includes(preset) ? {} : WITHOUT_GIT,
	});
	try {
		installForgetfulModel(bed.provider, 0);
		const rssBefore = process.memoryUsage.rss();
		let startedAt = 0;
		let endedAt = 0;
		const stopwatch = (pi) => {
			pi.on("session_before_compact", () => {
				startedAt = performance.now();
			});
			pi.on("session_compact", () => {
				endedAt = performance.now();
			});
		};
		const pi = await bed.sdk({ session, inline: [stopwatch], ui: true });
		// The status reads and checks the settings, as the first prompt of a session does.
		await pi.prompt(warm ? "Go on." : "/smart-compaction");
		const model = clockModelCalls(pi.session);
		await pi.compact();
		const record = storedDetails((await pi.compactions()).at(-1))?.pipeline;
		assert(record, `${preset} left the compaction to Pi.`);
		return {
			ms: endedAt - startedAt - model.ms,
			modelMs: model.ms,
			megabytes: (process.resourceUsage().maxRSS * 1024 - rssBefore) / 1e6,
			source: record.source,
			trace: record.trace,
		};
	} finally {
		await bed.close();
	}
}
