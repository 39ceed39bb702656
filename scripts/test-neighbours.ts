/** Runs real extensions beside ours, and beside Pi's own compaction. Arguments go to Vitest. */
import { testWithPackages } from "./with-packages.ts";

const NEIGHBOURS = [
	"context-mode@1.0.169",
	"pi-subagents@0.88.1",
	"@aliou/pi-processes@0.12.0",
	"@juicesharp/rpiv-todo@2.11.0",
	"pi-mcp-adapter@2.36.0",
];

testWithPackages({
	// Their peers are Pi's own packages, which the Pi under test supplies.
	install: ["--legacy-peer-deps", ...NEIGHBOURS],
	variable: "NEIGHBOUR_MODULES",
	locate: (modules) => modules,
	vitest: ["--config", "test/neighbours/vitest.config.ts"],
});
