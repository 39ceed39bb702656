/** Compacts in the real Pi, over and over, while things go wrong at random. See README.md. */
import { copyFileSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { compare } from "./control.ts";
import { Random } from "./random.ts";
import { PRESETS, Round } from "./round.ts";
import { runWalks } from "./walks.ts";

const STEPS_PER_ROUND = 60;
const STEP_LIMIT_MS = 60_000;

const flag = (fallback: string) => ({ type: "string", default: fallback }) as const;
const { values } = parseArgs({
	options: { seed: flag("1"), compactions: flag("1000"), minutes: flag("30"), walks: flag("100") },
});
const [seed, wanted, minutes, walks] = (["seed", "compactions", "minutes", "walks"] as const).map((name) => {
	if (/^\d{1,9}$/.test(values[name])) return Number(values[name]);
	console.error(`--${name} must be a whole number.`);
	return process.exit(2);
});

const counts = new Map<string, number>();
const count = (event: string) => void counts.set(event, (counts.get(event) ?? 0) + 1);
let compactions = 0;
const goesOn = () => compactions < wanted && performance.now() < minutes * 60_000;

function unlessHung<Result>(work: Promise<Result>): Promise<Result> {
	const hung = Promise.withResolvers<never>();
	const timer = setTimeout(() => hung.reject(new Error(`hang: no end after ${STEP_LIMIT_MS} ms`)), STEP_LIMIT_MS);
	return Promise.race([work, hung.promise]).finally(() => clearTimeout(timer));
}

function report(round: Round, error: unknown): void {
	const folder = mkdtempSync(join(tmpdir(), "pi-soak-"));
	copyFileSync(round.file.path, join(folder, "session.jsonl"));
	writeFileSync(join(folder, "events.jsonl"), round.pi.events.map((event) => JSON.stringify(event)).join("\n"));
	console.error(`FAILED: ${(error as Error).message}\nLast actions:\n  ${round.history.slice(-5).join("\n  ")}`);
	console.error(`The session and Pi's events are in ${folder}`);
	count("FAILED rounds");
	process.exitCode = 1;
}

for (let index = 0; goesOn(); index++) {
	const random = () => new Random(seed * 1000 + index);
	const round = await unlessHung(Round.open(random(), PRESETS[index % PRESETS.length], count));
	const control = await unlessHung(Round.open(random(), undefined, () => {}));
	let hasControl = true;
	const loseControl = (error: Error) => {
		console.error(`Pi alone failed, so this round goes on without its control: ${error.message}`);
		count("control: lost rounds");
		hasControl = false;
	};
	try {
		for (let step = 0; step < STEPS_PER_ROUND && goesOn(); step++) {
			const [ours, alone] = await Promise.all([
				unlessHung(round.step()),
				hasControl && unlessHung(control.step()).catch(loseControl),
			]);
			compactions += ours.compactions;
			if (!alone) continue;
			for (const part of ["run", "probe"] as const) {
				if (ours[part] && alone[part]) count(`control: ${part} ${compare(ours[part], alone[part])}`);
			}
		}
		await unlessHung(round.finish());
	} catch (error) {
		report(round, error);
	} finally {
		await Promise.all([round.bed.close(), control.bed.close()]);
	}
	console.log(`Round ${index + 1}: ${compactions} compactions after ${Math.round(performance.now() / 1000)} s`);
}

for (const [event, times] of [...counts].sort()) console.log(`${String(times).padStart(6)}  ${event}`);
if (compactions > 0 && !counts.has("control: run finished by both")) {
	console.error("No run was finished both with the extension and by Pi alone, so the control showed nothing.");
	process.exitCode = 1;
}
if (compactions < wanted) {
	console.error(`Only ${compactions} of ${wanted} compactions in ${minutes} minutes. Raise --minutes.`);
	process.exitCode = 1;
}
if (await runWalks(seed * 1000, walks)) process.exitCode = 1;
