/** One seeded walk: fast-check draws the actions, and every invariant is checked after each. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { APIS, emit } from "../../bed/standalone.ts";
import { ACTIONS } from "./actions.ts";
import { OF_REQUEST, OF_STEP } from "./invariants.ts";
import { PRESETS, World } from "./world.ts";

const STEP_LIMIT_MS = 60_000;

function checkRequests({ model, asked }: World): void {
	for (const { request, session } of asked.splice(0)) {
		model.follow(session);
		for (const [problem, find] of Object.entries(OF_REQUEST)) {
			const found = find(request, model);
			assert.ok(found.length === 0, `${problem}: ${found.join(" ")}`);
		}
	}
}

async function step(world: World, name: string, work: () => Promise<unknown>): Promise<void> {
	const { provider } = world.bed;
	const hung = Promise.withResolvers<never>();
	const timer = setTimeout(() => hung.reject(new Error(`"${name}" hangs`)), STEP_LIMIT_MS);
	world.trace.push(name);
	const outcome = await Promise.race([work(), hung.promise]).finally(() => clearTimeout(timer));
	const requests = provider.requests.slice(world.accounted);
	world.accounted += requests.length;
	const calls = requests.map(({ kind, status }) => `${kind}:${status}`).join(" ");
	world.trace.push(`${world.trace.pop()}  ${String(outcome ?? "").slice(0, 80)}  ${calls}`.replaceAll("\n", " "));
	checkRequests(world);
	await world.sync();
	for (const [rule, check] of Object.entries(OF_STEP)) {
		await (async () => check(world, requests))().catch((error) => assert.fail(`Not so: ${rule}. ${error.message}`));
	}
}

/** Mostly a prompt follows, to show what the agent gets. Without it, two commands can meet with no turn between them. */
const COMMANDS = Object.entries(ACTIONS).flatMap(([name, action]) => {
	const { weight = 1, argument = fc.constant(undefined), applies = () => true } = action;
	const command = fc.tuple(argument, fc.nat(3)).map(([given, die]) => {
		const label = `${name} ${JSON.stringify(given) ?? ""}`.trim();
		return {
			check: applies,
			toString: () => label,
			async run(_model, world: World) {
				await step(world, label, () => action.run(world, given));
				if (die > 0 && name !== "work") await step(world, "  prompt", () => world.ask());
			},
		};
	});
	return Array(weight).fill(command);
});

/** Without faults, the extension's Pi answers, and so does a plain one on the same file. */
async function finish(world: World): Promise<void> {
	world.models.faults = 0;
	// Past any pause that the faults have caused.
	await step(world, "compact", () => world.pi.compact().then(() => "", String));
	await step(world, "last prompt", () => world.ask());
	const { message } = world.model.branch.findLast((entry) => entry.message?.role === "assistant");
	assert.equal(message.stopReason, "stop", `The session is stuck: ${message.errorMessage}`);
	const { sessionFile } = await world.pi.state();
	await world.pi.close();
	world.bed.provider.agent.always("Going on.");
	const plain = await world.bed.rpc({ session: sessionFile, extension: false });
	assert.equal(await plain.prompt("Go on."), "Going on.", "Plain Pi cannot go on");
}

/** Gives the trace, or throws with it. The seed also picks the preset to start in, and the provider's dialect. */
export async function walk(seed: number, { steps = 60, shrink = false } = {}): Promise<string[]> {
	let trace: string[] = [];
	// Only shrinking, which follows the first run, may make a walk short.
	const isLongEnough = (commands) => trace.length > 0 || [...commands].length >= steps * 0.75;
	const drawn = fc.commands(COMMANDS, { maxCommands: steps, size: "max" }).filter(isLongEnough);
	const property = fc.asyncProperty(drawn, async (commands) => {
		const world = await World.open(PRESETS[seed % PRESETS.length], APIS[seed % 3]);
		trace = world.trace;
		try {
			world.pi = await world.bed.rpc();
			for (const _ of [1, 2]) await step(world, "start", () => world.ask(emit(30_000)));
			await fc.asyncModelRun(() => ({ model: world.model, real: world }), commands);
			await finish(world);
		} catch (error) {
			throw new Error(`Seed ${seed}, ${steps} steps: ${(error as Error).message}\n${trace.join("\n")}`, {
				cause: error,
			});
		} finally {
			await world.bed.close();
		}
	});
	await fc.assert(property, { seed, numRuns: 1, plugins: [fc.unbiased()], endOnFailure: !shrink }).catch((error) => {
		throw error.cause ?? error;
	});
	return trace;
}
