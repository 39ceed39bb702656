/**
 * Runs the core end-to-end tests with every spawned Pi under Bun. Arguments go to Vitest.
 * Vitest stays on Node, and so does a Pi that `bed.sdk()` starts inside it.
 */
import { globSync } from "node:fs";
import { join } from "node:path";
import { testWithPackages } from "./with-packages.ts";

const CONFORMANCE = [
	"default/checkpoint.previous-checkpoint.measurements",
	"default/messages-during-compaction.held-messages",
	"extractive/no-model",
	"instant/never-stranded",
	"instant/pins",
	"instant/recall",
	"native/replay.responses-compaction",
	"project-state/storage",
];

testWithPackages({
	install: ["bun@1.5.0"],
	variable: "BUN_UNDER_TEST",
	// Without its install script, the binary stays in the package for this platform.
	locate(modules) {
		const [binary] = globSync("@oven/*/bin/bun{,.exe}", { cwd: modules }).sort((a, b) => a.length - b.length);
		if (!binary) throw new Error("Bun has no binary for this platform.");
		return join(modules, binary);
	},
	vitest: [
		"test/neighbours/runtime.test.ts",
		"test/plugins/commands/instant-tip.test.ts",
		...globSync("test/e2e/*.test.ts"),
		...CONFORMANCE.map((name) => `test/conformance/${name}.test.ts`),
	],
});
