/** Goes on with a run that ended on a refusal whose cause has been mended. Pi retries only outages and one overflow. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { CONTINUE_MESSAGE } from "./notices.ts";

const MOST_RESUMES_PER_RUN = 4;

/** For `host.shared`. Call the result when a request has just been refused, and the next would differ. */
export function resumer(pi: ExtensionAPI): () => void {
	let subscriptions: (() => void)[] = [];
	let isWanted = false;
	let resumes = 0;
	const subscribe = (): (() => void)[] => [
		pi.on("before_provider_request", () => {
			isWanted = false;
		}),
		pi.on("agent_before_settle", ({ entries, outcome }) => {
			if (outcome !== "error" || !isWanted || resumes++ >= MOST_RESUMES_PER_RUN) return undefined;
			return { entries: [...entries, { type: "custom_message", ...CONTINUE_MESSAGE }], continue: true };
		}),
		pi.on("agent_settled", () => {
			for (const unsubscribe of subscriptions.splice(0)) unsubscribe();
			resumes = 0;
		}),
	];
	return () => {
		isWanted = true;
		if (subscriptions.length === 0) subscriptions = subscribe();
	};
}
