import { expect, test } from "vitest";
import { compact, conversation } from "../../../src/testing/index.ts";

const chat = () => conversation({ cwd: "/no/such/project" }).user("Go");

test("the calls of a reply that broke off never ran, and are left out", async () => {
	const call = { type: "toolCall", id: "c", name: "edit", arguments: { path: "never-edited.ts" } };
	const { requests } = await compact(chat().assistant([call], { stopReason: "aborted" }));
	expect(requests[0].text).not.toContain("never-edited.ts");
});

test("encrypted reasoning is not part of the text", async () => {
	const redacted = { type: "thinking", thinking: "[redacted]", thinkingSignature: "CIPHER", redacted: true };
	const { requests } = await compact(chat().assistant([redacted, { type: "text", text: "Done" }]));
	expect(requests[0].text).not.toMatch(/CIPHER|redacted/);
});
