/** Long work on Pi's only thread has to leave it time to draw and to read keys. */
import { setImmediate } from "node:timers/promises";

const SLICE_MS = 5;

/** Returns a function to await between small steps. It yields to the event loop once a slice is used up. */
export function timeSlices(): () => Promise<void> | undefined {
	let startedAt = performance.now();
	const pause = async (): Promise<void> => {
		await setImmediate();
		startedAt = performance.now();
	};
	return () => (performance.now() - startedAt < SLICE_MS ? undefined : pause());
}
