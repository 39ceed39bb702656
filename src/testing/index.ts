/**
 * The test kit. It runs the real pipeline on a session in memory against a scripted model, with any test runner.
 *
 * ```ts
 * const chat = conversation().user("Fix the login").tool("read", { path: "a.ts" }, "…").cut().user("Go on");
 * const first = await compact(chat, { plugin, options: { max: 3 }, replies: [{ status: 500 }, sixSections()] });
 * assert.match(first.sections.tickets, /PROJ-1/);
 * const second = await compact(first.commit().user("More"), { plugin });
 * ```
 *
 * `compact` runs without Pi, so `connect` and `due` steps need {@link withLiveSession}.
 * @module pi-compaction-pipeline/testing
 */
export { type Compacted, compact, failedCompaction, type Observed, type Setup } from "./compact.ts";
export { Conversation, conversation } from "./conversation.ts";
export { type LiveSession, type LiveSetup, withLiveSession } from "./live.ts";
export { type Answer, type ScriptedReply, type SentRequest, sixSections, testModel } from "./scripted-model.ts";
