import { defineConfig } from "vitest/config";

// These tests need the extensions that `npm run test:neighbours` installs. `npm test` leaves them out.
export default defineConfig({
	test: { include: ["test/neighbours/*.neighbours.ts"], testTimeout: 90_000, env: { PI_OFFLINE: "1" } },
});
