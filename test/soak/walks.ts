/** Runs many seeded walks. See README.md. */
import { parseArgs } from "node:util";
import { walk } from "./walk/walk.ts";

/** Says how each walk that fails got there, and gives their number. */
export async function runWalks(first: number, count: number, options = {}): Promise<number> {
	let [failed, steps] = [0, 0];
	for (let seed = first; seed < first + count; seed++) {
		try {
			steps += (await walk(seed, options)).length;
		} catch (error) {
			console.error(`FAILED: ${(error as Error).message}\n`);
			failed++;
		}
	}
	console.log(`${count - failed} of ${count} walks passed, in ${steps} checked steps.`);
	return failed;
}

if (import.meta.main) {
	const flag = (fallback: string) => ({ type: "string", default: fallback }) as const;
	const options = { seed: flag("1"), walks: flag("1"), steps: flag("60"), shrink: { type: "boolean" } } as const;
	const { seed, walks, steps, shrink } = parseArgs({ options }).values;
	if (![seed, walks, steps].every((value) => /^\d{1,9}$/.test(value))) {
		console.error("--seed, --walks and --steps must be whole numbers.");
		process.exit(2);
	}
	if (await runWalks(Number(seed), Number(walks), { steps: Number(steps), shrink })) process.exitCode = 1;
}
