import assert from "node:assert/strict";
import { test } from "node:test";
import { compact, conversation } from "pi-compaction-pipeline/testing";
import plugin from "./index.js";

test("lists only the commands that failed", async () => {
	const chat = conversation()
		.user("Fix the build")
		.tool("bash", { command: "ls" }, "Makefile")
		.failedTool("bash", { command: "make all" }, "No rule to make target");
	const { sections } = await compact(chat, { plugin });
	assert.equal(sections.failed, "```\nmake all\n```");
});
