/** Credentials that their own shape or their surroundings give away. */
import { MASK, type SecretTest } from "./secrets.ts";

/** A reference to a secret that is kept elsewhere, or a blank to fill in. */
export const PLACEHOLDER =
	/^(?:\$[{(]|\$[A-Z_][A-Z_\d]*$|\$[a-zA-Z_]+$|#?\{|<[\w -]+>|%(?:[sdv]$|\(|\w+%)|\[masked\]|[*x.…]+$)/;

/** In each, the first group stays and the second is the secret. Unlike `x{8}x*`, `x{8,}` can overflow the stack. */
const SHAPES = [
	// A URL's password may contain "@", so it runs to the last one before the host.
	/(:\/\/[^\s:/@"'<>[]{0,256}:)(?!\d{1,5}[/?#,])([^\s"'<>@]{1,256}(?:@[^\s"'<>@/,;]{1,64}){0,4})(?=@)/g,
	/(https?:\/\/)([\w-]{20,256})(?=@)/g,
	/(authorization\\?["']?\]?[ \t]{0,8}[:=,][ \t]{0,8}\\?["'`]?(?:bearer|basic|token|bot|apikey)[ \t]{1,8})(?!(?:header|token|scheme|auth\w{0,12})\s)([\w.~+/=|:-]{4}[\w.~+/=|:-]*)/gi,
	/(\bBearer[ \t]{1,8})(?=[\w.~+/-]{0,64}\d)([\w.~+/=|-]{12}[\w.~+/=|-]*)/g,
	/(\b(?:Set-)?[Cc]ookie:[ \t]{1,8})([\w.-]{1,64}=[^\r\n"'\\]{8}[^\r\n"'\\]*)/g,
	/(\bcurl\b[^\n]{0,200}?[ \t](?:-u|--user)[ \t=]["']?[^\s:]{1,64}:)([^\s"']+)/g,
	/(\s--(?:password|token|api-key|client-secret)[ \t]["']?)(?=[^\s"']{0,64}\d)([^\s"'-][^\s"']{3}[^\s"']*)/g,
	/(<(?:password|secret|token|api_?key)>)([^<\s]{1,512})(?=<\/)/gi,
	/(name: ["']?\w{0,64}(?:PASSWORD|SECRET|TOKEN|_KEY)["']?\r?\n[ \t+-]{1,40}value: ["']?)([^\s"']+)/g,
	/([?&](?:sig|signature|x-amz-signature|x-goog-signature)=)([\w%+/=-]{16}[\w%+/=-]*)/gi,
	// JSON Web Tokens, then keys that secretlint misses or knows at one length only.
	/(\\[nrt]|(?<![\w-])|(?<=^-))(eyJ[\w-]{8}[\w-]*\.[\w-]{8}[\w-]*(?:\.[\w-]*)?)/gm,
	/(\\[nrt]|\b)((?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xai-|whsec_|AIza|ya29\.)(?=[\w-]{0,64}[\dA-Z])[\w-]{20}[\w-]*)/g,
	/(\\[nrt]|\b)((?:AKIA|ASIA)[A-Z\d]{16}\b|AGE-SECRET-KEY-[A-Z\d]{20}[A-Z\d]*)/g,
];

export function maskShapes(text: string, hides: SecretTest): string {
	const mask = (match: string, lead: string, secret: string): string =>
		!PLACEHOLDER.test(secret) && hides(secret) ? lead + MASK : match;
	return SHAPES.reduce((masked, shape) => masked.replace(shape, mask), text);
}
