/** Tools that answer from the recording, so that nothing recorded is ever executed. */
import type { JsonObject } from "@earendil-works/pi-ai";
import type { AgentSession, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Call, Exchange, Turn } from "./script.ts";

const BUILT_IN = ["read", "bash", "edit", "write"];

export class RecordedTools {
	/** The calls that the agent has made and that no tool has answered yet. */
	readonly unanswered = new Map<string, Call>();
	readonly definitions: ToolDefinition[];
	#calls = 0;

	constructor(script: readonly Exchange[]) {
		const recorded = script.flatMap(({ turns }) => turns.flatMap(({ calls }) => calls.map(({ name }) => name)));
		this.definitions = [...new Set([...BUILT_IN, ...recorded])].map((name) => ({
			name,
			label: name,
			description: `Gives the recorded result of a call of ${name}.`,
			parameters: { type: "object", properties: {} },
			execute: async (id: string) => {
				const { result, details = {}, isError } = this.unanswered.get(id) as Call;
				this.unanswered.delete(id);
				return { content: result, isError, details };
			},
		}));
	}

	/** The tool calls of a reply. It throws, and so sends none, unless Pi would route each of them here. */
	issue({ calls }: Turn, session: AgentSession): { id: string; name: string; args: JsonObject }[] {
		return calls.map((call) => {
			const ours = this.definitions.find(({ name }) => name === call.name);
			if (session.getToolDefinition(call.name)?.execute !== ours?.execute) {
				throw new Error(`Pi would really run ${call.name}.`);
			}
			const id = `call_${++this.#calls}`;
			this.unanswered.set(id, call);
			return { id, name: call.name, args: call.args };
		});
	}
}
