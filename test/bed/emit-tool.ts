import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { image } from "./png.ts";

/** A Pi extension with one tool that grows the context by a chosen amount and logs each execution. */
export default function emitTool(pi) {
	const log = join(getAgentDir(), "emit.log");
	pi.registerTool({
		name: "emit",
		label: "emit",
		description: "Returns filler text.",
		parameters: Type.Object({
			chars: Type.Number(),
			text: Type.Optional(Type.String()),
			imageBytes: Type.Optional(Type.Number()),
			fail: Type.Optional(Type.Boolean()),
		}),
		async execute(id, { chars, text, imageBytes, fail }) {
			appendFileSync(log, `${id}\n`);
			// The call's id is in every line, so that no two results count as duplicates.
			let output = text ? `${text}\n` : "";
			for (let line = 1; output.length < chars; line++) output += `line ${line} of the filler output of ${id}\n`;
			output = output.slice(0, Math.max(chars, text?.length ?? 0));
			if (fail) throw new Error(output);
			return { content: [{ type: "text", text: output }, ...(imageBytes ? [image(imageBytes, id)] : [])], details: {} };
		},
	});
}
