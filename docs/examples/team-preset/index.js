import { definePreset } from "pi-compaction-pipeline";

export default definePreset({
	extends: "default",
	plugins: {
		identifiers: { options: { patterns: [String.raw`\bSHOP-\d+\b`] } },
		"file-sections": { options: { files: [{ path: "HANDOVER.md", title: "Handover", optional: true }] } },
		"no-placeholders": { use: "./no-placeholders.js" },
	},
});
