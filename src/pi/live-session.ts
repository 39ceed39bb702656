/** What Pi's extension API does not offer is reached through its session object. Each use has a fallback. */
import { AgentSession, type ExtensionContext, type SessionManager } from "@earendil-works/pi-coding-agent";

/** The session behind `ctx`, known as the receiver of one call. Nothing if Pi no longer makes that call. */
export function liveSession(ctx: ExtensionContext): AgentSession | undefined {
	let found: AgentSession | undefined;
	const restore = shadow(
		AgentSession.prototype,
		"getContextUsage",
		() =>
			function (this: AgentSession) {
				found = this;
				return undefined;
			},
	);
	try {
		ctx.getContextUsage();
	} finally {
		restore?.();
	}
	return found;
}

/** Extensions get the real manager under a read-only type. Nothing if this Pi no longer lets them call `method`. */
export function writableSessions(ctx: ExtensionContext, method: keyof SessionManager): SessionManager | undefined {
	const has = (sessions?: SessionManager): boolean => typeof sessions?.[method] === "function";
	const given = ctx.sessionManager as SessionManager;
	return has(given) ? given : [liveSession(ctx)?.sessionManager].find(has);
}

/** Puts a function in the place of a method, and returns what undoes that. Nothing if it cannot be replaced. */
export function shadow<Target extends object, Name extends keyof Target>(
	target: Target,
	name: Name,
	replace: (original: Target[Name]) => Target[Name],
): (() => void) | undefined {
	const original = target[name];
	if (typeof original !== "function") return undefined;
	const own = Object.getOwnPropertyDescriptor(target, name);
	let inForce = replace(original.bind(target));
	const value = function (this: Target, ...args: unknown[]): unknown {
		return Reflect.apply(inForce as typeof original, this, args);
	};
	if (!Reflect.defineProperty(target, name, { value, configurable: true, writable: true })) return undefined;
	return () => {
		// Whoever has shadowed it since still calls ours.
		inForce = original;
		if (target[name] !== value) return;
		if (own) Reflect.defineProperty(target, name, own);
		else Reflect.deleteProperty(target, name);
	};
}
