/** Recognises credentials in text. */

/** What stands in the place of a secret. */
export const MASK = "[masked]";

/** Loaded on first use, to stay out of Pi's start-up. */
let rules: Promise<typeof import("./rules.ts")> | undefined;

/** Asked about each value that a rule recognises. @inline */
export type SecretTest = (secret: string) => boolean;

/**
 * {@link maskSecrets} for many texts, much faster than one call for each. What it recognises is added to `found`, and
 * hidden unless `spares` says otherwise.
 */
export async function maskEach(
	texts: readonly string[],
	found = new Set<string>(),
	spares?: SecretTest,
): Promise<string[]> {
	if (texts.length === 0) return [];
	rules ??= import("./rules.ts");
	return (await rules).applyRules(texts, (secret) => {
		found.add(secret);
		return !spares?.(secret);
	});
}

/** Replaces credentials with `[masked]`. Mask before cutting a text: a part of a secret may not be recognised. */
export async function maskSecrets(text: string): Promise<string> {
	return (await maskEach([text])).join("");
}
