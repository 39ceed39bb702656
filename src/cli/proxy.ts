import http from "node:http";

/** Pi honours HTTPS_PROXY; Node's `fetch` does when told to, from Node 24.14 on. */
export function honourProxy(): void {
	(http as { setGlobalProxyFromEnv?: () => void }).setGlobalProxyFromEnv?.();
}
