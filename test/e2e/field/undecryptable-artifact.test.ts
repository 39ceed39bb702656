import { expect, test } from "vitest";
import { httpError } from "../../bed/index.ts";
import { artifactsIn, ask, CODEX, compacted, OPENAI, PI_SUMMARY } from "../../conformance/native/support.ts";

const REJECTION = httpError(
	400,
	"The encrypted content gAAA...Qw== could not be verified. Reason: Encrypted content could not be decrypted or parsed.",
	"invalid_encrypted_content",
);

// openai/codex#36704
test.each([OPENAI, CODEX])(
	"on $provider, an undecryptable artifact fails one request and is retired",
	async (model) => {
		const { bed, pi } = await compacted({ model });
		bed.provider.agent.always((request) => (artifactsIn(request).length > 0 ? REJECTION : "Done."));

		expect(await pi.prompt("Go on.")).toBe("");
		expect(bed.provider.requestsOf("agent").map(({ status }) => status)).toEqual([400]);
		expect(pi.notifications.at(-1)).toEqual({ level: "warning", message: expect.stringContaining("cannot decrypt") });

		expect((await ask(bed, pi)).text).toContain(PI_SUMMARY);

		// Back to a point before the artifact was retired, and from there through a restart.
		const failedPrompt = (await pi.entries()).find((entry) => entry.message?.content?.[0]?.text === "Go on.");
		await pi.session.navigateTree(failedPrompt.id);
		expect(await pi.prompt("Another way.")).toBe("Done.");
		const restarted = await pi.restart();
		expect(await restarted.prompt("Again.")).toBe("Done.");
		expect(bed.provider.lastRequest("agent").text).toContain(PI_SUMMARY);
	},
);
