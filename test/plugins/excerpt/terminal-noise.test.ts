import { expect, test } from "vitest";
import { compact, conversation } from "../../../src/testing/index.ts";

const chat = () => conversation({ cwd: "/no/such/project" }).user("Go");

test("terminal sequences, redraws and repeated lines are removed", async () => {
	const output = "\u001b]0;title\u0007\u001b[31mred\u001b[0m\0\r\n10%\r99%\r100%\nagain\nagain\nagain\nend\b";
	const { items } = await compact(chat().tool("bash", { command: "make" }, output));
	expect(items.at(-1).text).toBe("red\n100%\nagain [×3]\nend");
});
