import { type BedOptions, createBed } from "../../bed/index.ts";

export const OPENAI = { provider: "openai", api: "openai-responses" } as const;
export const CODEX = { provider: "openai-codex", api: "openai-codex-responses" } as const;
export const PI_SUMMARY = "Summarized by Pi.";

interface Options extends BedOptions {
	/** The content of compaction.json. */
	target?: object | string;
	/** Source text of a preset's `plugins`, laid over `base`. */
	plugins?: string;
	base?: "native" | "default";
}

/** A bed with the native preset, in which a compaction of `talk` keeps exactly the last turn. */
export async function nativeBed({ target, plugins, base = "native", ...options }: Options = {}) {
	const bed = await createBed({
		smartCompaction: { preset: "native" },
		...options,
		settings: { compaction: { keepRecentTokens: 500 }, ...options.settings },
		agentFiles: { ...(target !== undefined && { "compaction.json": target }), ...options.agentFiles },
	});
	if (plugins) {
		bed.write(bed.agentPath("smart-compaction.json"), { ...(options.smartCompaction as object), preset: base });
		bed.write(bed.agentPath("pi-compaction.config.ts"), `export default { plugins: ${plugins} };`);
	}
	return bed;
}

export const padded = (text: string) => `${text} ${"and so on ".repeat(220)}`;

/** Two turns. The second one is just over what Pi keeps. */
export function talk(bed) {
	return bed
		.session()
		.user("Never push to main.")
		.tool("read", { path: "old.ts" }, "content of the old file")
		.tool("edit", { path: "changed.ts" }, "edited")
		.assistant("The early answer.")
		.user(padded("The kept question."))
		.tool("bash", { command: "ls" }, "the kept listing")
		.assistant("The kept answer.", { thinking: "A kept thought." });
}

export const artifactItem = (content: string) => ({ type: "compaction", id: "cmp_1", encrypted_content: content });
export const artifact = (content: string) => ({ items: [artifactItem(content)] });

/** The encrypted contents of the compaction items in a request. */
export const artifactsIn = (request) =>
	request.body.input.filter(({ type }) => type === "compaction").map((item) => item.encrypted_content);

const isStored = (entry) => entry?.customType === "pi-compaction-responses";
export const stored = async (pi) => (await pi.entries()).filter(isStored).map((entry) => entry.data);
export const attached = (pi, count = 1) => pi.waitForEvent((event) => isStored(event.entry), count);

/** Prompts, and gives the request that the provider got. */
export async function ask(bed, pi, text = "Go on.") {
	await pi.prompt(text);
	return bed.provider.lastRequest("agent");
}

/** A session whose compaction has the artifact "first". */
export async function compacted(options: Options = {}) {
	const bed = await nativeBed({ model: OPENAI, ...options });
	bed.provider.remoteCompaction.queue(artifact("first"));
	const pi = await bed.sdk({ session: talk(bed), ui: true });
	await pi.compact();
	await attached(pi);
	return { bed, pi };
}

/** Waits until the status says that the request for an artifact is over, and gives that line. */
export async function outcome(pi) {
	for (;;) {
		const line = /Responses artifact.*/.exec(await pi.command("/smart-compaction"))?.[0];
		if (!line?.includes("running")) return line;
		await new Promise((resolve) => setTimeout(resolve, 20));
	}
}
