import { defineConfig } from "vitest/config";

// These tests need llama-server or Ollama, so `npm test` leaves them out. The verbose reporter shows the measured figures.
export default defineConfig({
	test: {
		include: ["test/llama/*.{llama,ollama}.ts"],
		testTimeout: 300_000,
		hookTimeout: 60_000,
		reporters: "verbose",
	},
});
