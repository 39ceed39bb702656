/** What a piece of background work costs the process that runs it. */

/** The time that this thread has spent on a processor, which other programs do not add to. */
export function threadCpuMs(): number {
	const { user, system } = process.threadCpuUsage();
	return (user + system) / 1000;
}

/** A block is a gap between ticks of a 1 ms timer. */
export async function underLoad(work: () => Promise<unknown>) {
	const rssBefore = process.memoryUsage.rss();
	const cpuBefore = process.cpuUsage();
	const startedAt = performance.now();
	let tickedAt = startedAt;
	let longestBlockMs = 0;
	let tickedAtCpu = threadCpuMs();
	let longestBlockCpuMs = 0;
	let peak = rssBefore;
	const tick = () => {
		longestBlockMs = Math.max(longestBlockMs, performance.now() - tickedAt);
		longestBlockCpuMs = Math.max(longestBlockCpuMs, threadCpuMs() - tickedAtCpu);
		tickedAtCpu = threadCpuMs();
		peak = Math.max(peak, process.memoryUsage.rss());
		tickedAt = performance.now();
	};
	const timer = setInterval(tick, 1);
	try {
		await work();
		tick();
	} finally {
		clearInterval(timer);
	}
	const { user, system } = process.cpuUsage(cpuBefore);
	return {
		ms: Math.round(performance.now() - startedAt),
		cpuMs: Math.round((user + system) / 1000),
		longestBlockMs: Math.round(longestBlockMs),
		longestBlockCpuMs: Math.round(longestBlockCpuMs),
		addedMegabytes: Math.round((peak - rssBefore) / 1e6),
	};
}
