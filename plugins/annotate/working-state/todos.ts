/** The open items of a todo tool. Such tools hold the whole list in each result's details or each call's arguments. */

import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { type SpanMessage, shortLine } from "../../../src/index.ts";
import { type Fields, fieldsOf } from "../../../src/kit/index.ts";

const TODO_TOOL = /to-?do|^(?:update|write)_?plan$|^task_?(?:list|write)$/i;
const LIST_FIELDS = ["todos", "todoList", "tasks", "items", "plan", "phases"];
const TEXT_FIELDS = ["text", "content", "subject", "title", "step", "task", "description"];
const CLOSED = /^(?:done|completed?|finished|closed|resolved|cancell?ed|deleted|abandoned|dropped|skipped)$/i;

interface Todo {
	readonly id: string;
	readonly text: string;
	readonly status: string;
}

/** The list in a value, with that of each phase if it is a list of phases. */
function listIn(value: unknown): Fields[] | undefined {
	const list = LIST_FIELDS.map((name) => fieldsOf(value)[name]).find(Array.isArray);
	return list?.map(fieldsOf).flatMap((entry) => (Array.isArray(entry.tasks) ? entry.tasks.map(fieldsOf) : [entry]));
}

function todoOf(fields: Fields, earlier?: Todo): Todo {
	const text = TEXT_FIELDS.map((name) => fields[name]).find((value) => typeof value === "string");
	const status = fields.done === true || fields.completed === true ? "done" : (fields.status ?? earlier?.status);
	const id = typeof fields.id === "string" || typeof fields.id === "number" ? String(fields.id) : "";
	return { id, text: text ?? earlier?.text ?? "", status: typeof status === "string" ? status : "" };
}

function usesTodoTool({ message }: SpanMessage): boolean {
	if (message.role === "toolResult") return !message.isError && TODO_TOOL.test(message.toolName);
	return (
		message.role === "assistant" && message.content.some((one) => one.type === "toolCall" && TODO_TOOL.test(one.name))
	);
}

function latestList(branch: readonly SessionEntry[], history: readonly SpanMessage[]): Todo[] {
	const calls = new Map<string, Fields>();
	let todos: Todo[] = [];
	let isPlan = false;
	const messages = new Map(history.filter(usesTodoTool).map(({ entryId, message }) => [entryId, message]));
	for (const entry of branch) {
		// Pi's plan-mode example keeps its steps in an entry, and has no tool.
		const plan = entry.type === "custom" && entry.customType === "plan-mode" && fieldsOf(entry.data);
		if (plan && (isPlan || plan.executing)) {
			isPlan = true;
			todos = (plan.executing ? (listIn(plan) ?? []) : []).map((step) => todoOf({ id: step.step, ...step }));
		}
		const message = messages.get(entry.id);
		if (!message) continue;
		if (message.role === "assistant") {
			for (const block of message.content) if (block.type === "toolCall") calls.set(block.id, block.arguments);
		}
		if (message.role !== "toolResult") continue;
		const call = fieldsOf(calls.get(message.toolCallId));
		const stored = listIn(message.details);
		const list = stored ?? listIn(call);
		if (!list) continue;
		const isMerge = !stored && call.merge === true;
		const merged = new Map<unknown, Todo>(isMerge ? todos.map((todo) => [todo.id || todo, todo]) : []);
		for (const fields of list) {
			const key = (isMerge && todoOf(fields).id) || fields;
			merged.set(key, todoOf(fields, merged.get(key)));
		}
		todos = [...merged.values()];
		isPlan = false;
	}
	return todos;
}

/** One line for each open item of the latest list, in its order. */
export function todoLines(branch: readonly SessionEntry[], history: readonly SpanMessage[]): string[] {
	return latestList(branch, history)
		.filter(({ text, status }) => text && !CLOSED.test(status))
		.map(({ id, text, status }) => shortLine(`- ${id && `#${id} `}${status && `(${status}) `}${text}`, 300));
}
