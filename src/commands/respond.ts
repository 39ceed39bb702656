import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { NoticeLevel } from "../host/host.ts";
import { notify, unlessEnded } from "../host/notices.ts";
import { plainText } from "../text.ts";

/** Shows the result of a command. Without a UI it goes to stderr: Pi keeps stdout for the model's answer. */
export function respond(ctx: ExtensionContext, text: string, level: NoticeLevel = "info"): void {
	unlessEnded(() => {
		if (ctx.hasUI) notify(ctx, text, level);
		else process.stderr.write(`${plainText(text)}\n`);
	});
}
