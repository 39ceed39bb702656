import { maskAssignments } from "./assignments.ts";
import { maskPrivateKeys } from "./private-keys.ts";
import { maskVendorTokens } from "./secretlint.ts";
import { maskShapes } from "./shapes.ts";

export function applyRules(texts: readonly string[], found: Set<string>): Promise<string[]> {
	const masked = texts.map((text) => maskAssignments(maskShapes(maskPrivateKeys(text), found), found));
	return maskVendorTokens(masked, found);
}
