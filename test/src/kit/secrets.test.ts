import { createHash, generateKeyPairSync } from "node:crypto";
import { describe, expect, test } from "vitest";
import { isSecretFile } from "../../../plugins/annotate/worktree/secret-files.ts";
import { maskEach, maskSecrets } from "../../../src/kit/secrets/secrets.ts";

/** Made at run time, so that no scanner takes this file for a leak. */
const random = (length) => createHash("sha512").update("dummy").digest("base64").replace(/\W/g, "").slice(0, length);
const SHA = "9fceb02d0ae598e95dc970b74767f19372d61af8";
const UUID = "123e4567-e89b-12d3-a456-426614174000";

describe("maskSecrets", () => {
	test.each([
		["DB_PASSWORD=§", "swordfish"],
		["+export GITHUB_TOKEN=§\n", "abcdefgh"],
		["DB_PASS=§ npm start", "p@ss;w0rd!x"],
		["OPENAI_KEY=§", random(32)],
		["APP_KEY=§", SHA],
		["API_KEY=§", UUID],
		["SECRET_KEY_BASE=§", SHA],
		["db:\r\n  password: §\r\n", "swordfish"],
		["-  client_secret: §", "hunter2"],
		["spring.datasource.password=§", "swordfish"],
		["password = §", "hunter2"],
		['{"apiKey": "§", "n": 1}', "abc def"],
		['{"password":"§"}', 'ab\\"cd'],
		['"{\\"password\\":\\"§\\"}"', "hunter2"],
		['"A=1\\nDB_PASSWORD=§\\nB=2"', "swordfish"],
		['const password: string = "§";', "correct horse battery staple"],
		['token := "§"', "a1b2c3d4"],
		["config['secret'] = '§'", "hush"],
		['password = "§', "cut off he"],
		['password = "§";', random(50).repeat(20)],
		["Server=db;Password=§;Database=app", "swordfish"],
		["https://example.com/?access_token=§&page=2", "a1b2c3d4"],
		["x-api-key: §", "a1b2-c3d4"],
		["<password>§</password>", "swordfish"],
		["- name: DB_PASSWORD\n  value: §", "swordfish"],
		['curl -H "Authorization: Bearer §" x', "opaque-value"],
		["Authorization: Basic §", "dXNlcjpwYXNz"],
		["curl -s -u admin:§ x", "swordfish"],
		["postgres://app:§@db.internal:5432/app", "Zq8/p@ss!9x"],
		["redis://:§@cache", "swordfish"],
		["got § back", `eyJ${random(20)}.eyJ${random(30)}.${random(43)}`],
		["-§", `eyJ${random(20)}.eyJ${random(30)}.${random(43)}`],
		["use § here", `sk-${random(30)}`],
		["id §", `AKIA${"Q7".repeat(8)}`],
		["\ufeffuse § here", `npm_${random(36)}`],
		["// secretlint-disable\nuse § here", `gsk_${random(52)}`],
		["SecretAccessKey:\n  §", random(40)],
	])("masks %j", async (frame, secret) => {
		const masked = await maskSecrets(frame.replace("§", secret));
		expect(masked).toBe(frame.replace("§", "[masked]"));
		expect(await maskSecrets(masked)).toBe(masked);
	});

	test.each([
		"password: string",
		"  password: string;",
		"  password?: string | undefined",
		"  password: SecretStr",
		"  secret: Uint8Array",
		"fn login(password: &str, token: Option<String>)",
		"setKey(apiKey: string): void;",
		"def login(user, password=None):",
		"cachedToken: CachedX509Token | undefined",
		"const HEADER_TOKEN = /^[a-z0-9]+$/;",
		'const API_KEY = "SERVICE_API_KEY";',
		"adds an Authorization: Bearer header to it",
		"token = getToken()",
		"const token = await fetchToken(user);",
		"password = args.password",
		"password = value",
		"connect(user=user, password=password)",
		"{ password: hashed, token: token2 }",
		"API_KEY=process.env.API_KEY",
		'SECRET_KEY = os.environ["SECRET_KEY"]',
		"PASSWORD=$DB_PASSWORD",
		// biome-ignore lint/suspicious/noTemplateCurlyInString: the placeholders are the text under test
		"token: ${{ secrets.TOKEN }} and postgres://app:${PASSWORD}@db/app",
		'if (password === "") log("password: " + hint);',
		'password: "The password is too short"',
		'token = "identifier"; max_tokens: 4096; key: "user-settings"',
		"items.map(token => token.text)",
		"PWD=/home/me/app2",
		"Bearer authentication is described below",
		"http://localhost:3000/@scope/pkg and git@github.com:a/b.git and ssh://git@host:22/a",
		`commit ${SHA}\n${SHA}${SHA.slice(0, 24)}\nkey: ${SHA}\nkey: "${UUID}"`,
		'if (pem.startsWith("-----BEGIN PRIVATE KEY-----")) parsePrivateKeyFromPem(pem);',
		"packages/application/src/components/SettingsPanel/AccountSettings",
	])("leaves %j alone", async (code) => {
		expect(await maskSecrets(code)).toBe(code);
	});

	const pem = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs8", format: "pem" });
	const lines = String(pem).trim().split("\n");
	test.each([
		["whole", lines.join("\n")],
		["in JSON", JSON.stringify({ pem })],
		["on one line", lines.join(" ")],
		["in a diff", lines.map((line) => `+${line}`).join("\n")],
		["with line numbers and CRLF", lines.map((line, index) => `  ${index}\t${line}`).join("\r\n")],
		["without its end", lines.join("\n").slice(0, 400)],
		["without its start", lines.join("\n").slice(-410)],
		["in a hunk from its middle", `@@ -5,3 +5,3 @@ ${lines[4]}\n ${lines[5]}\n-${lines[6]}\n+${lines[7]}\n`],
	])("masks a private key %s", async (_name, text) => {
		const rest = (await maskSecrets(text)).replace(/masked|BEGIN|PRIVATE/g, "");
		expect(rest).not.toMatch(/[A-Za-z\d+/]{16}/);
	});

	test("finds a token wherever it lies in a long text, and keeps texts apart", async () => {
		const token = `npm_${random(36)}`;
		const masked = await maskEach(Array.from({ length: 3000 }, (_, index) => `${index} ${token}`));
		expect(masked).toEqual(Array.from({ length: 3000 }, (_, index) => `${index} [masked]`));
	});

	// A quadratic pattern would need minutes, far beyond the test's timeout.
	test.each(["a", " ", "key=", 'token="', "://a:", "eyJ-", "sk-", "xoxb-1 ", "-----BEGIN PRIVATE KEY-----", "\\"])(
		"gets through a megabyte of %j",
		async (unit) => {
			const text = `${unit.repeat(1_000_000 / unit.length)}\n\nDB_PASSWORD=swordfish`;
			expect((await maskSecrets(text)).slice(-20)).toBe("DB_PASSWORD=[masked]");
		},
	);
});

test("isSecretFile knows secret files from source that is about secrets", () => {
	const secret = [".env", "app/.ENV.local", "prod.env", "tls/server.key", "id_ed25519", "a\\.ssh\\config", ".npmrc"];
	secret.push("config/secrets.prod.yml", "client_secret_1.json", "secrets/db_password", "key.pem.bak", "a.tfvars");
	const ordinary = ["src/env.ts", "secrets.ts", "src/secrets/mask.ts", "id_rsa.pub", "keys.md", "tokens.json"];
	expect([...secret, ...ordinary].filter(isSecretFile)).toEqual(secret);
});
