import { maskAssignments } from "./assignments.ts";
import { maskPrivateKeys } from "./private-keys.ts";
import { maskVendorTokens } from "./secretlint.ts";
import type { SecretTest } from "./secrets.ts";
import { maskShapes } from "./shapes.ts";

export function applyRules(texts: readonly string[], hides: SecretTest): Promise<string[]> {
	const masked = texts.map((text) => maskAssignments(maskShapes(maskPrivateKeys(text, hides), hides), hides));
	return maskVendorTokens(masked, hides);
}
