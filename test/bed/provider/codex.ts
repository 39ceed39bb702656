import { responses } from "./responses.ts";
import type { Dialect } from "./types.ts";

/** Over SSE, Codex is Responses at another path. */
export const codex: Dialect = { ...responses, api: "openai-codex-responses", path: "/codex/responses" };

const claims = { "https://api.openai.com/auth": { chatgpt_account_id: "loopback-account" } };

/** Pi reads the account id out of the key, so the key has to look like a JWT. */
export const CODEX_KEY = [btoa('{"alg":"none"}'), btoa(JSON.stringify(claims)), "unsigned"].join(".");
