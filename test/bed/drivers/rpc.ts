import { setTimeout as sleep } from "node:timers/promises";
import { readEntries } from "../sessions/builder.ts";
import { DIALOGS, Driver, type PiEvent } from "./driver.ts";
import { type Launch, spawnPi } from "./launch.ts";

/** Pi as a child process in RPC mode. */
export class RpcPi extends Driver {
	/** As of the start or the last `state()`. */
	sessionFile: string | undefined;
	/** Undefined while Pi runs; null after a signal. */
	exitCode: number | null | undefined;
	readonly exited: Promise<number | null>;
	#launch: Launch;
	#running: ReturnType<typeof spawnPi>;
	#commands = 0;

	static async start(launch: Launch): Promise<RpcPi> {
		const pi = new RpcPi(launch);
		await pi.state();
		return pi;
	}

	private constructor(launch: Launch) {
		super();
		this.#launch = launch;
		this.#running = spawnPi(launch, ["--mode", "rpc"]);
		// Not readline, which also splits at U+2028 inside JSON strings.
		let partial = "";
		this.#running.child.stdout.on("data", (chunk: string) => {
			const lines = chunk.split("\n");
			lines[0] = partial + lines[0];
			partial = lines.pop() ?? "";
			for (const line of lines) this.#receive(JSON.parse(line));
		});
		this.exited = this.#running.exited.then((code) => {
			this.exitCode = code;
			this.log.end(new Error(`Pi exited with code ${code}.\n${this.stderr}`));
			return code;
		});
	}

	get stderr(): string {
		return this.#running.stderr;
	}

	get pid(): number | undefined {
		return this.#running.child.pid;
	}

	/** Any RPC command. Resolves with the response's data; rejects with Pi's error. */
	async send(command: PiEvent) {
		return (await this.#respond(command)).data;
	}

	async prompt(message: string, options: object = {}): Promise<string> {
		const start = this.events.length;
		const response = await this.#respond({ type: "prompt", message, ...options });
		if (response.data?.disposition !== "handled") {
			await this.log.waitFor(({ type }) => type === "agent_settled", this.events.indexOf(response, start));
		}
		return this.lastAnswerSince(start);
	}

	compact(customInstructions?: string) {
		return this.send({ type: "compact", customInstructions });
	}

	steer(message: string) {
		return this.send({ type: "steer", message });
	}

	followUp(message: string) {
		return this.send({ type: "follow_up", message });
	}

	abort() {
		return this.send({ type: "abort" });
	}

	setModel(provider: string, modelId: string) {
		return this.send({ type: "set_model", provider, modelId });
	}

	stats() {
		return this.send({ type: "get_session_stats" });
	}

	async state() {
		const state = await this.send({ type: "get_state" });
		this.sessionFile = state.sessionFile;
		return state;
	}

	/** Resolves once Pi is neither running nor compacting. */
	async idle(): Promise<void> {
		for (let state = await this.state(); state.isStreaming || state.isCompacting; state = await this.state()) {
			await sleep(20);
		}
	}

	/** Read from the session file once Pi has exited. */
	async entries() {
		if (this.exitCode !== undefined && this.sessionFile) return readEntries(this.sessionFile);
		return (await this.send({ type: "get_entries" })).entries;
	}

	/** Quits in good order and gives the exit code. */
	close(): Promise<number | null> {
		this.#running.child.stdin.end();
		return this.exited;
	}

	kill(signal: NodeJS.Signals = "SIGKILL"): Promise<number | null> {
		this.#running.child.kill(signal);
		return this.exited;
	}

	/** Quits, unless Pi has exited already, and returns a new Pi on the same session. */
	async restart(): Promise<RpcPi> {
		if (this.exitCode === undefined) await this.state();
		await this.close();
		return RpcPi.start({ ...this.#launch, sessionFile: this.sessionFile });
	}

	async #respond(command: PiEvent) {
		const id = `command-${++this.#commands}`;
		const answered = this.nextEvent((event) => event.type === "response" && event.id === id);
		this.#write({ ...command, id });
		const response = await answered;
		if (!response.success) throw new Error(String(response.error));
		return response;
	}

	#write(record: object): void {
		this.#running.child.stdin.write(`${JSON.stringify(record)}\n`);
	}

	#receive(event: PiEvent): void {
		this.log.add(event);
		if (event.type !== "extension_ui_request" || !DIALOGS.includes(String(event.method))) return;
		const answer = this.answerTo(event);
		const field = typeof answer === "boolean" ? { confirmed: answer } : { value: answer };
		this.#write({
			type: "extension_ui_response",
			id: event.id,
			...(answer === undefined ? { cancelled: true } : field),
		});
	}
}
