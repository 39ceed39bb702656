import { expect, test } from "vitest";
import { compact, conversation } from "../../../src/testing/index.ts";

const chat = () => conversation({ cwd: "/no/such/project" }).user("Go");

test("an exact repeat appears once, with its count and the time of the last copy", async () => {
	const history = chat().tool("bash", { command: "npm test" }, "1 failed").user("Go");
	history.tool("bash", { command: "npm test" }, "1 failed").tool("bash", { command: "npm run other" }, "1 failed");
	const { requests, details } = await compact(history);
	const { text } = requests[0];
	expect(text).toContain('<entry kind="user" at="2025-01-01 00:00:00" copies="2" last="2025-01-01 00:00:03">');
	expect(text.match(/{"command":"npm test"}/g)).toHaveLength(1);
	expect(text).toMatch(/of="npm test" at="[^"]+" copies="2" last="2025-01-01 00:00:05">\n1 failed/);
	expect(text.match(/1 failed/g)).toHaveLength(2);
	expect(details.collapsedRepeats).toBe(3);
	expect((await compact(chat())).details).not.toHaveProperty("collapsedRepeats");
});
