const DATA_FILE = String.raw`(?:\.(?:json|ya?ml|toml|ini|xml|txt|csv|conf|cfg|properties|enc))`;
const SECRET_NAMES = [
	String.raw`\.env.*|.*\.env|\.dev\.vars.*|\.flaskenv`,
	String.raw`.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|gpg|ovpn|tfvars|tfvars\.json|tfstate|kubeconfig|secrets?)`,
	String.raw`id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*|ssh_host_\w+_key|kubeconfig|wp-config\.php|local\.settings\.json`,
	String.raw`[._]netrc|\.(?:npmrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|dockercfg|s3cfg|boto|vault-token|\w+_history)`,
	`(?:.*[._-])?(?:secrets?|credentials?|passwords?)(?:[._-].{1,80})?${DATA_FILE}|[.]?(?:secrets?|credentials?|passwords?|token)`,
	String.raw`(?:auth|token|.*service[_-]?account.{0,80})\.json|(?:token|api[_-]?keys?)\.txt`,
];
const SECRET_NAME = new RegExp(String.raw`^(?:${SECRET_NAMES.join("|")})(?:\.(?:bak|backup|old|orig|swp)|~)?$`, "is");
const SECRET_PLACE = /(?:^|\/)(?:\.(?:ssh|aws|gnupg|kube|azure|secrets)\/|\.docker\/config\.json$|gh\/hosts\.yml$)/i;
/** A `secrets` folder holds one value a file in a deployment, and plain source in a program that handles secrets. */
const IN_SECRETS_FOLDER = new RegExp(`(?:^|/)(?:secrets|credentials)/(?:[^/.]+|[^/]+${DATA_FILE})$`, "i");

/** Whether a file of this name usually holds secrets. */
export function isSecretFile(path: string): boolean {
	const slashed = path.replaceAll("\\", "/");
	const name = slashed.slice(slashed.lastIndexOf("/") + 1).slice(-255);
	return SECRET_NAME.test(name) || SECRET_PLACE.test(slashed) || IN_SECRETS_FOLDER.test(slashed);
}
