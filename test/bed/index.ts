import { onTestFinished } from "vitest";
import { Bed, type BedOptions } from "./standalone.ts";

export * from "./standalone.ts";

/** A bed that is closed when the running test ends. */
export async function createBed(options?: BedOptions): Promise<Bed> {
	const bed = await Bed.open(options);
	onTestFinished(() => bed.close());
	return bed;
}
