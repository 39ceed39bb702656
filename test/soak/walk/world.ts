/** The real Pi that a walk drives. */
import { join } from "node:path";
import { type Api, Bed } from "../../bed/standalone.ts";
import { FaithfulModels } from "./marks.ts";
import { Model } from "./model.ts";

/** RPC has no command for these. */
const CONTROLS = `import { liveSession } from ${JSON.stringify(join(import.meta.dirname, "../../../src/pi/live-session.ts"))};
export default (pi) => {
	pi.registerCommand("go", { handler: async (line, ctx) => {
		const [id, summarize] = line.split(" ");
		await ctx.navigateTree(id, { summarize: summarize === "true" }).catch(() => {});
	} });
	pi.registerCommand("remove", { handler: async (id, ctx) => {
		ctx.sessionManager.appendContextEdit(id, null);
		liveSession(ctx).refreshContext();
	} });
};`;

export const PRESETS = ["default", "instant", "native", "project-state", "extractive"];
export const MODELS = ["loop/main", "other/helper"];

export class World {
	readonly model = new Model();
	readonly bed: Bed;
	readonly models: FaithfulModels;
	pi;
	/** A line for each step so far. */
	readonly trace: string[] = [];
	/** How many of the provider's requests a step has accounted for. Background work can start between two. */
	accounted = 0;
	/** The agent's scripted replies in this step, before its closing one. */
	replies = [];
	/** The agent's requests that are still to be checked, each with the session as it was then. */
	readonly asked = [];

	static async open(preset: string, api: Api): Promise<World> {
		const world = new World(
			await Bed.open({
				api,
				model: { contextWindow: 64_000, maxTokens: 8000 },
				models: [{ contextWindow: 40_000, maxTokens: 4000 }],
				settings: { compaction: { keepRecentTokens: 6000 } },
				smartCompaction: { preset },
				before: [CONTROLS],
			}),
		);
		world.model.keepsReplies = preset !== "extractive";
		return world;
	}

	private constructor(bed: Bed) {
		this.bed = bed;
		this.models = new FaithfulModels(bed.provider);
		bed.provider.agent.always(async (request) => {
			this.asked.push({ request, session: await this.pi.send({ type: "get_entries" }) });
			return this.replies.shift() ?? `Found ${this.models.mark("A")}.`;
		});
	}

	command(line: string): Promise<string> {
		return this.pi.command(`/smart-compaction ${line}`);
	}

	/** Resolves when the run has ended, however it did. */
	async ask(...replies): Promise<void> {
		this.replies = replies;
		await this.pi.prompt(`Please do ${this.models.mark("U")} now.`);
		await this.pi.idle();
		this.replies = [];
	}

	async sync(): Promise<void> {
		this.model.follow(await this.pi.send({ type: "get_entries" }));
	}

	/** The entries that `work` adds to the branch. */
	async added(work: () => Promise<unknown>) {
		await this.sync();
		const before = new Set(this.model.branch.map(({ id }) => id));
		await work();
		await this.sync();
		return this.model.branch.filter(({ id }) => !before.has(id));
	}
}
