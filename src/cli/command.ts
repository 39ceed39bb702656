/** What a command of the CLI declares. `main.ts` parses its arguments and writes its help from that. */
import { SessionError } from "../library/errors.ts";
import { parseAmount } from "../text/amounts.ts";

/** A flag. With `value`, which names it in the help, it takes one. */
export interface Flag {
	readonly value?: string;
	/** It may be given more than once. */
	readonly multiple?: true;
	readonly help: string;
}

type Flags = Readonly<Record<string, Flag>>;
type Values<Declared extends Flags> = {
	readonly [Name in keyof Declared]?: Declared[Name] extends { multiple: true }
		? string[]
		: Declared[Name] extends { value: string }
			? string
			: boolean;
};

export interface Command<Declared extends Flags = Flags> {
	/** Its argument, in brackets. With `...` after them, it takes several. */
	readonly argument: string;
	readonly flags: Declared;
	/** An argument that was not given is `.`. `signal` aborts on Ctrl-C. */
	run(argument: string, flags: Values<Declared>, signal: AbortSignal, further: readonly string[]): Promise<void>;
}

export function defineCommand<const Declared extends Flags>(command: Command<Declared>): Command<Declared> {
	return command;
}

export const JSON_FLAG = { help: "Print the result as JSON" } as const;
export const PRESET_FLAG = { value: "name", help: "The preset, in place of the one in the settings" } as const;

/** A count of tokens such as `8000` or `8k`. */
export function tokenCount(flag: string, text: string | undefined): number | undefined {
	try {
		return text === undefined ? undefined : parseAmount(text, "tokens");
	} catch {
		throw new SessionError("input", `--${flag} takes a count of tokens such as 8000 or 8k, not "${text}".`);
	}
}
