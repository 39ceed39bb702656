// `npm run test:bun` relies on this test to prove that its Pi ran under Bun.
import { expect, test } from "vitest";
import { createBed } from "../bed/index.ts";

const RUNTIME = process.env.BUN_UNDER_TEST ? "Bun" : "Node";
const REPORTER = `export default (pi) =>
	pi.on("session_compact", (_, ctx) => ctx.ui.notify("Runs under " + (process.versions.bun ? "Bun" : "Node")));`;

test(`a spawned Pi compacts with our extension under ${RUNTIME}`, async () => {
	const bed = await createBed({ before: [REPORTER] });
	const pi = await bed.rpc({ session: bed.generate({ tokens: 60_000 }) });
	await pi.compact();
	expect(await pi.compactions()).toMatchObject([{ fromHook: true }]);
	expect(pi.notifications.map(({ message }) => message)).toContain(`Runs under ${RUNTIME}`);
});
