/** Recognises credentials in text. */

/** What stands in the place of a secret. */
export const MASK = "[masked]";

/** Loaded on first use, to stay out of Pi's start-up. */
let rules: Promise<typeof import("./rules.ts")> | undefined;

/** {@link maskSecrets} for many texts, much faster than one call for each. What it hides is added to `found`. */
export async function maskEach(texts: readonly string[], found = new Set<string>()): Promise<string[]> {
	if (texts.length === 0) return [];
	rules ??= import("./rules.ts");
	return (await rules).applyRules(texts, found);
}

/** Replaces credentials with `[masked]`. Mask before cutting a text: a part of a secret may not be recognised. */
export async function maskSecrets(text: string): Promise<string> {
	return (await maskEach([text])).join("");
}
