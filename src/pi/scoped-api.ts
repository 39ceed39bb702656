import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { PluginError } from "../pipeline/errors.ts";
import { unlessEnded } from "./notices.ts";

type Handler = (...args: unknown[]) => unknown;

/**
 * Pi's API for one plugin. Its handlers and tools are withdrawn when `signal` aborts, so that a change of preset
 * needs no reload, and errors in its handlers carry its name.
 */
export function scopeApi(pi: ExtensionAPI, plugin: string, signal: AbortSignal): ExtensionAPI {
	const withdrawals = new Set<() => void>();
	signal.addEventListener("abort", () => {
		for (const withdraw of withdrawals) unlessEnded(withdraw);
	});
	const track = (subscribe: () => () => void): (() => void) => {
		if (signal.aborted) return () => {};
		const withdraw = subscribe();
		withdrawals.add(withdraw);
		return () => {
			withdrawals.delete(withdraw);
			withdraw();
		};
	};
	const subscribe = pi.on as (event: string, handler: Handler) => () => void;
	const on = (event: string, handler: Handler): (() => void) =>
		track(() =>
			subscribe(event, async (...args) => {
				try {
					// Pi lists an event's handlers before it calls the first, which may have withdrawn this one.
					return signal.aborted ? undefined : await handler(...args);
				} catch (cause) {
					throw new PluginError(plugin, event, cause);
				}
			}),
		);
	const registerTool: ExtensionAPI["registerTool"] = (tool) => {
		track(() => {
			pi.registerTool(tool);
			// Pi cannot unregister a tool, and /tree would bring back one that was merely inactive.
			return () => pi.registerTool({ ...tool, exposure: "hidden" });
		});
		// For its part, /tree drops a tool that an earlier preset had withdrawn at that point.
		let wasActive = false;
		on("session_before_tree", () => {
			wasActive = pi.getActiveTools().includes(tool.name);
		});
		on("session_tree", () => {
			const active = pi.getActiveTools();
			if (wasActive && !active.includes(tool.name)) pi.setActiveTools([...active, tool.name]);
		});
	};
	return {
		...pi,
		on: on as ExtensionAPI["on"],
		registerTool,
		events: { emit: pi.events.emit, on: (channel, handler) => track(() => pi.events.on(channel, handler)) },
	};
}
