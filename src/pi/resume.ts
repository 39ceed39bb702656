/** Goes on with a run that ended on a refusal whose cause has been mended. Pi retries only outages and one overflow. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { brokeOff } from "../session/messages.ts";
import { CONTINUE_MESSAGE } from "./notices.ts";

const MOST_RESUMES_IN_A_ROW = 14;

/** For `host.shared`. Call the result when a request has just been refused, and the next would differ. */
export function resumer(pi: ExtensionAPI): () => void {
	let subscriptions: (() => void)[] = [];
	let isWanted = false;
	let resumes = 0;
	const subscribe = (): (() => void)[] => [
		pi.on("before_provider_request", () => {
			isWanted = false;
		}),
		pi.on("message_end", ({ message }) => {
			if (message.role === "assistant" && !brokeOff(message)) resumes = 0;
		}),
		// Copilot would bill the request as one that the user typed.
		pi.on("before_provider_headers", ({ headers }, { model }) => {
			if (resumes > 0 && model?.provider === "github-copilot") headers["X-Initiator"] = "agent";
		}),
		pi.on("agent_before_settle", ({ entries, outcome }) => {
			if (outcome !== "error" || !isWanted || resumes++ >= MOST_RESUMES_IN_A_ROW) return undefined;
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
